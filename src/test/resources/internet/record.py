import json
import threading

LOCK = threading.Lock()


def note(**event):
    with LOCK, open("seen", "a") as seen:
        seen.write(json.dumps(event) + "\n")
