from fantomes_training.cli import main

main()
