"""Counts the input tokens of a fixed conversation: see the candidates, read the top five, submit the first.

It runs `patchsleuth eval run` against a stand-in server that plays that conversation, one call a turn, and counts each
request as llama.cpp would: through a chat template with tools, and a real tokenizer. No model runs, so this measures
cost, not accuracy.

Usage: token_replay.py PATCHSLEUTH CASES [options of eval run]
Needs: pip install huggingface_hub jinja2 'tokenizers<1'
"""

import json
import re
import statistics
import sys
from collections import Counter
from pathlib import Path

import jinja2
from huggingface_hub import hf_hub_download
from stand_in import Call, Json, evaluate, tool_results
from tokenizers import Tokenizer

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = Path(__file__).parent.parent / "tests/llama/tools.jinja"
CANDIDATE = re.compile(r"^\d+\. ([0-9a-f]{12}) ", re.MULTILINE)
READS = 5


def next_call(request: Json) -> Call:
    texts = [request["messages"][1]["content"], *tool_results(request)]
    # The paper's profile lists the candidates only when asked.
    listed_at = next((at for at, text in enumerate(texts) if CANDIDATE.search(text)), None)
    if listed_at is None:
        return "list_candidates", {}
    top, reads = CANDIDATE.findall(texts[listed_at])[:READS], len(texts) - listed_at - 1
    if reads < len(top):
        return "read_commit", {"commit_id": top[reads]}
    takes_several = "commit_ids" in request["tools"][-1]["function"]["parameters"]["properties"]
    pick = {"commit_ids": top[:1]} if takes_several else {"commit_id": top[0]}
    return "submit_answer", {"reasoning": "Replayed.", **pick}


def main(patchsleuth: str, cases: str, *options: str) -> None:
    environment = jinja2.Environment()
    environment.filters["tojson"] = json.dumps
    template = environment.from_string(TEMPLATE.read_text())
    tokenizer = Tokenizer.from_file(hf_hub_download(TOKENIZER, "tokenizer.json"))
    requests: list[int] = []
    counts: Counter[str] = Counter()

    def reply(request: Json) -> list[Call]:
        requests.append(len(tokenizer.encode(template.render(request, add_generation_prompt=True)).ids))
        call = next_call(request)
        counts.update(started=not tool_results(request), submitted=call[0] == "submit_answer")
        return [call]

    evaluate(patchsleuth, cases, list(options), reply)
    started, total = counts["started"], sum(requests)
    if counts["submitted"] != started or not started:
        sys.exit(f"{counts['submitted']} of {started} conversations reached their end")
    advisories = sum(1 for line in Path(cases).read_bytes().splitlines() if line.strip())
    print(f"advisories                       {advisories}")
    print(f"sent to the agent                {started} ({started / advisories:.1%})")
    print(f"tokens a request, median, most   {statistics.median(requests):.0f} {max(requests)}")
    print(f"input tokens a conversation      {total / started:.0f}")
    print(f"input tokens an advisory         {total / advisories:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
