from market_graph.cli import main

main()
