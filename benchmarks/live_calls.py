"""Many live calls at once, in real time: `python -m benchmarks.live_calls`.

Starts its own service on a loopback port with a temporary data folder, enrols one speaker for each
call, and streams 20 ms messages on the clock. Guards and audit are on. The callers run in this
process, so on a small machine they take some of the service's processor time.
"""

import argparse
import asyncio
import base64
import json
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import uvloop
from websockets.asyncio.client import ClientConnection, connect

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.calling import coded, new_ticket, pcm
from tests.serving import RemoteClient, bearer, running_service

VOICES = ("linda", "john", "cori")
MESSAGE_S = 0.02
TWILIO = "twilio"


@dataclass
class Outcome:
    #: From sending the end of a second of speech to its answer; and from `stop` to the close.
    answer_delays_s: list[float] = field(default_factory=list)
    stop_delay_s: float = 0.0
    #: How far the caller fell behind the clock.
    late_s: float = 0.0
    close_code: int | None = None
    is_recognised: bool = False


def messages_of(voice: str, kind: str, encoding: str, seconds: float) -> list[bytes | str]:
    """Two clips that were not enrolled, over and over."""
    audio = pcm(f"{voice}-2", f"{voice}-3")
    audio, size = (coded(audio), 160) if encoding == "mulaw" else (audio, 640)
    parts = [audio[start : start + size] for start in range(0, len(audio) - size, size)]
    parts = [parts[index % len(parts)] for index in range(round(seconds / MESSAGE_S))]
    if kind != TWILIO:
        return list(parts)
    media = ({"track": "inbound", "payload": base64.b64encode(part).decode()} for part in parts)
    return [json.dumps({"event": "media", "media": each}) for each in media]


async def listen(socket: ClientConnection, began_s: float, outcome: Outcome) -> None:
    heard_until_s = 0.0
    async for text in socket:
        answer = json.loads(text)
        # An answer that repeats an earlier score does not say which audio prompted it.
        if not answer.get("final", True) and answer["end_seconds"] > heard_until_s:
            heard_until_s = answer["end_seconds"]
            outcome.answer_delays_s.append(time.monotonic() - began_s - heard_until_s)
        outcome.is_recognised |= bool(answer.get("speaker_id") and not answer["reasons"])


async def call(url: str, key: str, messages: list[bytes | str], wait_s: float) -> Outcome:
    outcome = Outcome()
    await asyncio.sleep(wait_s)
    async with connect(url, additional_headers=bearer(key), proxy=None, compression=None) as socket:
        began_s = time.monotonic()
        listener = asyncio.create_task(listen(socket, began_s, outcome))
        for number, message in enumerate(messages, 1):
            ahead_s = began_s + number * MESSAGE_S - time.monotonic()
            outcome.late_s = max(outcome.late_s, -ahead_s)
            if ahead_s > 0:
                await asyncio.sleep(ahead_s)
            await socket.send(message)
        stopped_s = time.monotonic()
        await socket.send('{"event": "stop"}')
        await listener
        outcome.stop_delay_s = time.monotonic() - stopped_s
    outcome.close_code = socket.close_code
    return outcome


async def load(service: RemoteClient, options: argparse.Namespace) -> list[Outcome]:
    kind, key = options.kind, service.new_key("verify", "identify")
    encoding = "mulaw" if kind == TWILIO else options.encoding
    audio = {voice: messages_of(voice, kind, encoding, options.seconds) for voice in VOICES}
    origin, calls = f"ws://127.0.0.1:{service.base_url.port}", []
    for number in range(options.calls):
        url, messages = f"{origin}/stream?encoding={encoding}", audio[VOICES[number % 3]]
        if kind == "verify":
            url += f"&speaker_id={number}"
        elif kind == TWILIO:
            ticket = new_ticket(service, key, speaker_id=str(number), call_id=str(number))["ticket"]
            start = {"event": "start", "start": {"customParameters": {"ticket": ticket}}}
            url, messages = f"{origin}/twilio", [json.dumps(start), *messages]
        # Over a second, as real calls do not keep step.
        calls.append(call(url, key, messages, number / options.calls))
    outcomes = await asyncio.gather(*calls)
    for number, outcome in enumerate(outcomes if kind == TWILIO else []):
        outcome.is_recognised = service.get(f"/calls/{number}").json()["result"]["accepted"]
    return outcomes


def usage(service: RemoteClient) -> tuple[float, float]:
    """Processor seconds and resident megabytes of the service's processes."""
    parent = psutil.Process(service.process.pid)
    processes = [parent, *parent.children(recursive=True)]
    return (
        sum(each.cpu_times().user + each.cpu_times().system for each in processes),
        sum(each.memory_info().rss for each in processes) / 1e6,
    )


def report(outcomes: list[Outcome], call_seconds: float, cpu_s: float, megabytes: float) -> None:
    n_closed = sum(each.close_code == 1000 for each in outcomes)
    n_recognised = sum(each.is_recognised for each in outcomes)
    print(f"{len(outcomes)} calls: {n_closed} closed normally, {n_recognised} recognised")
    print(f"Service: {cpu_s / call_seconds * 1000:.1f} ms of processor time per second of call,")
    print(f"  so {cpu_s / call_seconds * 100:.2f} cores for 100 calls; {megabytes:.0f} MB resident")
    delays = {
        "End of speech to answer": [delay for each in outcomes for delay in each.answer_delays_s],
        "Stop to close": [each.stop_delay_s for each in outcomes],
        "Callers behind the clock": [each.late_s for each in outcomes],
    }
    for name, seconds in delays.items():
        if seconds:
            median, high, most = np.percentile(seconds, [50, 99, 100])
            print(f"{name}: median {median:.2f} s, 99% {high:.2f} s, most {most:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=["verify", "identify", TWILIO], default="verify")
    parser.add_argument("--encoding", choices=["mulaw", "pcm_s16le"], default="mulaw")
    parser.add_argument("--calls", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--model", default="neural")
    options = parser.parse_args()
    settings = {"workers": options.workers, "models": options.model, "max_calls": options.calls}
    with (
        TemporaryDirectory() as folder,
        running_service(Path(folder, "data"), **settings) as service,
    ):
        for number in range(options.calls):
            service.enrol(str(number), f"{VOICES[number % 3]}-1")
        before_s, _ = usage(service)
        outcomes = uvloop.run(load(service, options))
        after_s, megabytes = usage(service)
    report(outcomes, options.calls * options.seconds, after_s - before_s, megabytes)


if __name__ == "__main__":
    main()
