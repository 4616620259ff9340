"""What pyproject.toml cannot say: the modules that mypyc compiles, and where cypher/ goes."""

from mypyc.build import mypycify
from setuptools import find_packages, setup

COMPILED = []

extensions = mypycify(COMPILED) if COMPILED else []
for extension in extensions:
    extension.optional = True  # with no C compiler the same modules run as plain Python

setup(
    packages=[*find_packages(include=["market_graph*"]), "market_graph.cypher"],
    package_dir={"market_graph.cypher": "cypher"},
    package_data={"": ["py.typed", "*.cypher", "browser/*", "templates/*"]},
    ext_modules=extensions,
)
