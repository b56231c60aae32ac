"""Holds a test's network and mount namespaces open, and acts in them for harness/net.py.

Standard input is a socket.  Each request is JSON: a command to run, or an address to bind,
whose socket is sent back.
"""
import json
import socket
import subprocess


def bind(kind, host, port):
    made = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, kind)
    made.bind((host, port))
    return made


def main():
    channel = socket.socket(fileno=0)
    while message := channel.recv(65536):
        request = json.loads(message)
        if "run" in request:
            done = subprocess.run(["sh", "-ec", request["run"]], stdin=subprocess.DEVNULL,
                                  capture_output=True, text=True)
            channel.send(json.dumps([done.returncode, done.stdout + done.stderr]).encode())
        else:
            with bind(*request["bind"]) as made:
                socket.send_fds(channel, [b"bound"], [made.fileno()])


if __name__ == "__main__":
    main()
