"""The steps of Windows's setup program and uninstaller. It is part of that package only.

Windows will not overwrite a program that runs, and DSH keeps a worker running. So each version
gets a folder of its own, and what is running goes on with the old one:

    python.exe, its DLLs, bin\\searchdeck.exe    what shortcuts and agents start
    python314._pth                              names the version's folder
    0.2.0\\                                      everything else
    installed.txt                               all that setup wrote, for the uninstaller
"""
