"""In-memory patches that let COMET, fairseq and mbrs run on the latest libraries.

A patch is a context manager around the execution of one module: it can prepare the import before
its `yield`, and modify the module after it. Its docstring gives the upstream cause.
"""
