"""Plans, and replies that carry out their tasks."""

from tests.support.model_server import Call, Reply


def writes(id, command, *needs, **fields):
    return {"id": id, "run": command, "access": "write", "dependsOn": list(needs), **fields}


def agent(id="a", *needs, **fields):
    return {"id": id, "prompt": "Do it", "access": "write", "dependsOn": list(needs), **fields}


def in_worktrees(*tasks, **fields):
    return {"worktree": True, "summarize": False, "tasks": list(tasks), **fields}


def does(command, subject="Done", body="It is done."):
    """A whole task in one reply: a command, and the report."""
    report = Call("teammate_message", {"subject": subject, "body": body, "status": "completed"})
    return Reply(calls=[Call("bash", {"command": command}), report])
