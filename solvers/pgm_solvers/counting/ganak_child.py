"""Count once with pyganak. A child process runs this, with nothing else of ours."""


def answer(
    variables: int,
    clauses: list[tuple[int, ...]],
    shown: list[int],
    weights: dict[int, float],
    bits: int,
) -> int | float:
    """Return the count over the `shown` variables, with so many `bits` if there are weights."""
    import pyganak

    counter = pyganak.WeightedCounter(prec=bits) if weights else pyganak.Counter()
    counter.new_vars(variables)
    counter.add_clauses(clauses)
    if len(shown) < variables:
        counter.set_sampling_set(shown)
    for literal, weight in weights.items():
        counter.set_lit_weight(literal, weight)
    _KEPT.append(counter)
    number: int | float = counter.count()
    return number


_KEPT: list[object] = []  # Freeing Ganak's cache takes time, and the process is about to end.
