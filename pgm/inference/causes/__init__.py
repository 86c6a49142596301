"""Questions about causes, by name: adjustment, identification and counterfactuals."""
