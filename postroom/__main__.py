from postroom.cli import main

main(prog_name="postroom")
