"""Diagrams: Graphviz lays out a scene, which is pinned on a page as one DOT and rendered."""
