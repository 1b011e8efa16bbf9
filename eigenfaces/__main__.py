from eigenfaces.cli import main

main()
