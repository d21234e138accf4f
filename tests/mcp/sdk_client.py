"""Drives `patchsleuth mcp` with the official MCP client SDK.

Usage: sdk_client.py PATCHSLEUTH FOLDER, where FOLDER/repo was made by tests/example-repository.sh
"""

import asyncio
import sys
from typing import Any

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

ADVISORY = "Path traversal in serve_file lets a client read files outside the root."


async def main(patchsleuth: str, folder: str) -> None:
    server = StdioServerParameters(
        command=patchsleuth,
        args=["mcp", "--repo", f"{folder}/repo", "--allow", f"{folder}/repo"],
        env={"PATCHSLEUTH_HOME": f"{folder}/home", "PATCHSLEUTH_OFFLINE": "1"},
    )
    async with stdio_client(server) as (reader, writer), ClientSession(reader, writer) as session:
        await session.initialize()

        async def call(tool: str, fails: bool = False, **arguments: Any) -> dict[str, Any]:
            result = (await session.call_tool(tool, arguments)).model_dump(by_alias=True)
            assert bool(result["isError"]) == fails, result
            return result | {"text": result["content"][0]["text"]}

        tools = [tool.name for tool in (await session.list_tools()).tools]
        assert {"find", "read_commit", "read_file_diff"} <= set(tools), tools

        finding = (await call("find", advisory=ADVISORY, fixed_in=["1.0.1"]))["structuredContent"]
        fix = finding["candidates"][0]
        assert (fix["subject"], fix["first_releases"]) == ("Keep served paths inside the root", ["v1.0.1"]), fix
        assert "static.py (source, +3 -1)" in (await call("read_commit", commit=fix["commit"]))["text"]
        diff = await call("read_file_diff", commit=fix["commit"], path="static.py")
        assert "+        raise PermissionError(name)" in diff["text"]
        for tool, query in [
            ("search_commits", {"words": "served paths", "advisory": ADVISORY}),
            ("file_history", {"path": "static.py"}),
            ("find_string", {"text": "PermissionError("}),
        ]:
            assert fix["commit"][:12] in (await call(tool, **query))["text"], tool
        assert "[parent]" in (await call("commit_parents", commit_id=fix["commit"]))["text"]
        checked = await call("check", advisory=ADVISORY, at="1.0.0", fix=[fix["commit"]])
        assert checked["structuredContent"]["status"] == "affected", checked

        for tool, where in ("check", {"dir": f"{folder}/repo"}), ("versions", {}):
            answer = (await call(tool, advisory=ADVISORY, fix=[fix["commit"]], **where))["structuredContent"]
            assert answer.get("releases", [answer])[-1]["status"] == "fixed", answer
        scanned = (await call("scan", content="pkg:npm/a@1\npkg:npm/b@2"))["structuredContent"]
        assert scanned["summary"] == {"not_checked": 2}, scanned
        copies = (await call("scan", dir=f"{folder}/repo", upstreams=[f"{folder}/repo"]))["structuredContent"]
        assert len(copies["components"]) == 1, copies
        for tool, more in ("scan", {}), ("check", {"advisory": ADVISORY}):
            assert "allow" in (await call(tool, fails=True, dir=folder, **more))["text"]

        suspects = await call("locate", advisory=ADVISORY, at="1.0.0")
        assert suspects["structuredContent"]["files"][0]["path"] == "static.py", suspects
        steps = []

        async def note(progress: float, total: float | None, message: str | None) -> None:
            steps.append(message)

        repair = {"advisory": ADVISORY, "at": "1.0.0", "fix": [fix["commit"]]}
        ported = (await session.call_tool("repair", repair, progress_callback=note)).model_dump(by_alias=True)
        assert "+        raise PermissionError(name)" in ported["structuredContent"]["patch"], ported
        assert "finding the fix" in steps, steps
        assert "--allow-commands" in (await call("repair", fails=True, test="true", **repair))["text"]

        assert "absent" in (await call("read_commit", fails=True, commit="absent"))["text"]
        assert "advisory" in (await call("find", fails=True))["text"]
        assert "allow" in (await call("find", fails=True, advisory=ADVISORY, repo=folder))["text"]
        print("the MCP SDK listed", ", ".join(tools), "and completed a find")


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for(main(*sys.argv[1:]), 120))
