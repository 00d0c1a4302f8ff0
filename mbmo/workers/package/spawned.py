"""The `__main__` of a process that a trial spawns: the definitions of the user's script, which does not run."""

if __name__ == "__mp_main__":
    from mbmo.workers.package.script import Script

    globals().update(Script.stored().contents())
    del Script
elif __name__ == "__main__":  # a launcher wants the program itself again
    import os
    import runpy

    from mbmo.workers.package.script import Script

    # A framework's callback may name a program that runs only its own trial.
    program = os.environ.get("MBMO_RELAUNCH") or Script.stored().attributes["__file__"]
    runpy.run_path(program, run_name="__main__")
