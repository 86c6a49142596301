"""The factor-graph IR and the algorithms on it: integers and arrays, no names or files.

This package is internal. The public interface is `pgm`.
"""
