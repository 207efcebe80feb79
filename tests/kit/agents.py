"""Scripted stand-ins for the five agents. Each reads its settings as `init` wrote them, runs the commands there with
its documented payloads, and reads the answers by its documented rules. None of this imports truegreen."""

import json
import re
import subprocess
from dataclasses import dataclass

from truegreen.hooks.messages import STATUS_LINE


@dataclass
class Heard:
    refusal: str = ""  # what the agent is sent back, or refused a call, with
    notice: str = ""  # what the person reads
    context: str = ""

    @property
    def silent(self):
        """Nothing is said, apart from the request for a status line."""
        return self in (Heard(), Heard(context=STATUS_LINE))


class StandIn:
    settings = None
    has_the_whole_path = False  # one that is started from a desktop has little of the user's
    names = {"start": "SessionStart", "prompt": "UserPromptSubmit", "tool": "PreToolUse", "stop": "Stop"}  # noqa: RUF012

    def __init__(self, repo, session="session-1", folder=None):
        self.repo, self.session, self.folder = repo, session, folder or repo.path
        self.worktree = self.folder
        self.refusals = 0

    def start(self, source="startup"):
        return self.fire("start", source=source)

    def prompt(self, text="Go on."):
        self.refusals = 0
        return self.fire("prompt", prompt=text)

    def ask_to_edit(self, path):
        return self.fire("tool", tool_name="Edit", tool_input={"file_path": str(self.folder / path)})

    def stop(self, message):
        heard = self.fire("stop", **self.stop_fields(message))
        self.refusals = self.refusals + 1 if heard.refusal else 0
        return heard

    def stop_fields(self, message):
        return {"last_assistant_message": message, "stop_hook_active": self.refusals > 0}

    def payload(self, event, fields):
        common = {"session_id": self.session, "transcript_path": None, "cwd": str(self.folder)}
        return {**common, "hook_event_name": self.names[event], **fields}

    def commands(self, event, tool):
        file = (
            self.repo.root / "home" / self.settings if self.settings else self.worktree / ".claude/settings.local.json"
        )
        entries = json.loads(file.read_text())["hooks"].get(self.names[event], [])
        matching = [entry for entry in entries if re.fullmatch(entry.get("matcher", ".*"), tool)]
        return [handler["command"] for entry in matching for handler in entry.get("hooks", [entry])]

    def fire(self, event, **fields):
        [command] = self.commands(event, fields.get("tool_name") or fields.get("toolName", ""))
        variables = {name: value for name, value in self.repo.env.items() if name != "TRUEGREEN_HOME"}
        if not self.has_the_whole_path:
            variables |= {"PATH": variables["PATH"].split(":")[0] + ":/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin"}
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=self.folder,
            env=variables | {"TRUEGREEN_DEBUG": "hook"},
            input=json.dumps(self.payload(event, fields)),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
        print(event, done.stdout, done.stderr)
        return self.read(event, done)

    def read(self, event, done):
        answer = json.loads(done.stdout or "{}")
        specific = answer.get("hookSpecificOutput", {})
        assert specific.get("hookEventName", self.names[event]) == self.names[event]
        assert event != "stop" or set(answer) <= {"decision", "reason", "systemMessage"}
        refusal = self.refusal(event, answer, specific)
        return Heard(refusal, answer.get("systemMessage", ""), specific.get("additionalContext", ""))

    def refusal(self, event, answer, specific):
        if event == "tool":
            return specific["permissionDecisionReason"] if specific.get("permissionDecision") == "deny" else ""
        return answer["reason"] if answer.get("decision") == "block" else ""


class Claude(StandIn):
    background_tasks = ()

    def stop_fields(self, message):
        return {**super().stop_fields(message), "background_tasks": self.background_tasks}


class Codex(StandIn):
    settings = ".codex/hooks.json"

    def ask_to_edit(self, path):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch\n"
        return self.fire("tool", tool_name="apply_patch", tool_input={"command": patch})


class Gemini(StandIn):
    """A stop is sent every text since the person's prompt. A refusal comes back as a prompt, and clears nothing."""

    saves_its_chat = True
    said = chat = ()
    settings = ".gemini/settings.json"
    names = {"start": "SessionStart", "prompt": "BeforeAgent", "tool": "BeforeTool", "stop": "AfterAgent"}  # noqa: RUF012

    def ask_to_edit(self, path):
        return self.fire("tool", tool_name="replace", tool_input={"file_path": path})

    def prompt(self, text="Go on."):
        self.said, self.chat = (), (*self.chat, {"type": "user", "content": [{"text": text}]})
        return super().prompt(text)

    def say(self, text):
        self.said, self.chat = (*self.said, text), (*self.chat, {"type": "gemini", "content": text})

    def stop(self, message):
        self.say(message)
        heard = super().stop(message)
        if heard.refusal:
            self.chat = (*self.chat, {"type": "user", "content": [{"text": heard.refusal}]})
            self.fire("prompt", prompt=heard.refusal)
        else:
            self.said = ()
        return heard

    def stop_fields(self, message):
        file = self.repo.root / f"{self.session}.jsonl"
        file.write_text("".join(f"{json.dumps(record)}\n" for record in ({"projectHash": "p"}, *self.chat)))
        return {
            "prompt": "Go on.",
            "prompt_response": "\n".join(filter(None, self.said)) or "[no response text]",
            "stop_hook_active": self.refusals > 0,
            "transcript_path": str(file) if self.saves_its_chat else "",
        }

    def refusal(self, event, answer, specific):
        return answer["reason"] if answer.get("decision") in ("deny", "block") else ""


class Cursor(StandIn):
    """The person reads its hooks' standard error in the Hooks panel, and follow-ups in the chat."""

    settings = ".cursor/hooks.json"
    roots = ()  # of its workspace, if that is not just its folder
    names = {  # noqa: RUF012
        "start": "sessionStart",
        "prompt": "beforeSubmitPrompt",
        "tool": "preToolUse",
        "response": "afterAgentResponse",
        "stop": "stop",
    }

    def ask_to_edit(self, path):
        return self.fire("tool", tool_name="Write", tool_input={"file_path": str(self.folder / path)})

    def stop(self, message):
        self.fire("response", text=message)
        heard = super().stop(message)
        if heard.refusal:
            self.fire("prompt", prompt=heard.refusal)
        return heard

    def stop_fields(self, message):
        return {"status": "completed", "loop_count": self.refusals}

    def payload(self, event, fields):
        roots = [str(root) for root in self.roots or [self.folder]]
        common = {"conversation_id": self.session, "workspace_roots": roots, "transcript_path": None}
        return {**common, "hook_event_name": self.names[event], **fields}

    def read(self, event, done):
        answer = json.loads(done.stdout)
        assert event != "tool" or answer["permission"] in ("allow", "deny")  # any other reply blocks the call
        refusal = answer["agent_message"] if answer.get("permission") == "deny" else answer.get("followup_message", "")
        return Heard(refusal, done.stderr.strip(), answer.get("additional_context", ""))


class Copilot(StandIn):
    settings = ".copilot/hooks/truegreen.json"
    lead = None
    names = {  # noqa: RUF012
        "start": "sessionStart",
        "prompt": "userPromptSubmitted",
        "tool": "preToolUse",
        "stop": "agentStop",
    }

    def subagent(self):
        """It has an id of its own and the log of its lead, and no start is announced for it."""
        subagent = Copilot(self.repo, f"for-{self.session}", self.folder)
        subagent.lead = self.session
        return subagent

    def ask_to_edit(self, path):
        return self.fire("tool", toolName="edit", toolArgs=json.dumps({"path": str(self.folder / path)}))

    def stop_fields(self, message):
        events = [
            {"type": "user.message", "data": {"content": "Go on."}},
            {"type": "assistant.message", "data": {"content": message}},
        ]
        transcript = self.repo.root / "home/.copilot/session-state" / (self.lead or self.session) / "events.jsonl"
        transcript.parent.mkdir(parents=True, exist_ok=True)
        transcript.write_text("".join(f"{json.dumps(event)}\n" for event in events))
        return {"transcriptPath": str(transcript), "stopReason": "end_turn", "stop_hook_active": self.refusals > 0}

    def payload(self, event, fields):
        return {"sessionId": self.session, "timestamp": 1, "cwd": str(self.folder), **fields}

    def read(self, event, done):
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        notices = [line["message"] for line in lines if line.get("type") == "progress"]
        [answer] = [line for line in lines if line.get("type") != "progress"] or [{}]
        return Heard(self.refusal(event, answer, answer), "".join(notices), answer.get("additionalContext", ""))


STAND_INS = {"claude": Claude, "codex": Codex, "gemini": Gemini, "cursor": Cursor, "copilot": Copilot}


def wired(repo, agent="claude", contract=None):
    """Run `init`, and return the agent before its session starts. A stop waits as long as a slow machine needs."""
    for variable in ("CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
        repo.env.pop(variable, None)
    repo.write("truegreen.toml", contract or "[hooks]\nwait = 540\n")
    done = repo.truegreen("init", "--agent", agent, "--wait", "540")
    assert done.returncode == 0, done.stderr
    return STAND_INS[agent](repo)
