"""The whole system, trained once through the real commands."""

from functools import partial

import pytest

from tests import toy


@pytest.fixture(scope="session")
def chain_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("chain")


@pytest.fixture(scope="session")
def run_chain(tmp_path_factory, encoder, qe_data, chain_directory):
    parallel = toy.write_parallel(tmp_path_factory.mktemp("parallel"))
    return partial(toy.run_chain, encoder, qe_data, parallel, chain_directory)


@pytest.fixture(scope="session")
def chain(run_chain, chain_directory):
    """The output directory of a finished chain, whose ensemble is saved as "toy-chain"."""
    run_chain()
    return chain_directory
