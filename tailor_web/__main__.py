from tailor_web.cli import main

main()
