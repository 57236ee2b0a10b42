"""`--callproof-rules`: records an existing suite, and charges each finding to its test.

The tracer must be there when a process starts, and a leak shows only once it has ended. So the
tests run in xdist's workers, one unless `-n` says otherwise, and each worker is one recording:

    controller.py   starts the workers through launcher.py, and at the end amends the reports
    launcher.py     records one worker, and checks its trace
    worker.py       marks each test as a region
"""
