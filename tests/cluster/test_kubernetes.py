"""A real kube-apiserver stores the manifests, and what it stored starts the real programs."""

import base64
import json
import re
import subprocess

import pytest
import yaml
from patchsleuth.v1.repair_pb2 import REPAIR_STATUS_VERIFIED
from peers import advisory
from rig import BINARY, ROOT, Process, Redis, Rig, Server, free_port, http_get, until


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory, secrets):
    rig = Rig(tmp_path_factory.mktemp("kubernetes"))
    client_url, peer_url, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    (rig.folder / "users.csv").write_text("test-token,admin,admin,system:masters\n")
    tls = secrets / "public-tls"
    etcd = f"""etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls {client_url}
        --advertise-client-urls {client_url}
        --listen-peer-urls {peer_url} --initial-advertise-peer-urls {peer_url} --initial-cluster default={peer_url}"""
    apiserver = f"""kube-apiserver --etcd-servers {client_url} --bind-address 127.0.0.1 --advertise-address 127.0.0.1
        --secure-port {port} --endpoint-reconciler-type none --token-auth-file users.csv
        --tls-cert-file {tls}/tls.crt --tls-private-key-file {tls}/tls.key --service-cluster-ip-range 10.0.0.0/24
        --service-account-issuer test --service-account-key-file {tls}/tls.crt
        --service-account-signing-key-file {tls}/tls.key"""

    def run(*arguments, check=True):
        where = f"--server https://127.0.0.1:{port} --certificate-authority {tls}/ca.crt --token test-token"
        command = ["kubectl", *where.split(), "--namespace", "patchsleuth", "--warnings-as-errors", *arguments]
        done = subprocess.run(
            command, env=rig.environment("kubectl", HOME=str(rig.folder)), capture_output=True, text=True
        )
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    try:
        rig.start(Process, "etcd", etcd.split())
        rig.start(Process, "apiserver", apiserver.split())
        until(lambda: run("get", "--raw", "/readyz", check=False) == "ok", "the API server is ready")
        yield run
    finally:
        rig.stop()


class Pod:
    """A stored workload's container, with its mounts in a folder and its ports and peers on loopback."""

    def __init__(self, rig, objects, workload, ports):
        self.objects, self.name, self.ports = objects, workload["metadata"]["name"], ports
        spec = workload["spec"]["template"]["spec"]
        (self.container,) = spec["containers"]
        self.root = rig.folder / f"{self.name}-root"
        self.mounts = {mount["mountPath"]: mount["name"] for mount in self.container["volumeMounts"]}
        claims = workload["spec"].get("volumeClaimTemplates", [])
        volumes = {volume["name"]: volume for volume in spec["volumes"]} | {c["metadata"]["name"]: {} for c in claims}
        for path, name in self.mounts.items():
            (folder := self.root / path[1:]).mkdir(parents=True)
            for key, text in self.data(volumes[name]).items():
                (folder / key).write_text(self.localised(text) if "configMap" in volumes[name] else text)

    def data(self, source):
        for field, reference in source.items():
            if field.startswith("configMap"):
                return self.objects["ConfigMap", reference["name"]]["data"]
            if field.startswith("secret"):
                data = self.objects["Secret", reference.get("secretName") or reference["name"]]["data"]
                return {key: base64.b64decode(value).decode() for key, value in data.items()}
        return {}

    def localised(self, text):
        def peer(found):
            assert int(found[3]) in [port["port"] for port in self.objects["Service", found[2]]["spec"]["ports"]]
            return f"{found[1]}localhost:{self.ports[found[2]]}"

        text = re.sub(r"(//|@)(\w+):(\d+)", peer, text)
        own = {port["containerPort"]: port["name"] for port in self.container.get("ports", [])}
        text = re.sub(
            r"0\.0\.0\.0:(\d+)", lambda at: f"127.0.0.1:{self.ports[self.name] * (own[int(at[1])] == 'grpc')}", text
        )
        return re.sub(rf"(?<![\w/])({'|'.join(self.mounts)})(?![\w-])", rf"{self.root}\1", text)

    def command(self):
        return [self.localised(word) for word in self.container.get("command", [])] + self.container.get("args", [])

    def environment(self):
        variables = {
            key: value for source in self.container.get("envFrom", []) for key, value in self.data(source).items()
        }
        for variable in self.container.get("env", []):
            source = variable.get("valueFrom", {})
            key = source.get("secretKeyRef", {}).get("key")
            variables[variable["name"]] = self.data(source)[key] if key else variable.get("value", f"{self.name}-0")
        return {name: self.localised(value) for name, value in variables.items()}


@pytest.mark.parametrize("overlay", ["base", "gpu", "sandbox"])
def test_the_manifests_are_accepted_and_start_the_real_programs(rig, kubectl, secrets, forge, repositories, overlay):
    for folder in ROOT / "k8s" / overlay, secrets, ROOT / "k8s/bulk-job":
        kubectl("apply", "--validate=strict", "--kustomize", folder)
    kinds = "deployments,statefulsets,jobs,services,configmaps,secrets,poddisruptionbudgets"
    stored = json.loads(kubectl("get", kinds, "--output", "json"))["items"]
    objects = {(one["kind"], one["metadata"]["name"]): one for one in stored}
    workloads = {name: one for (_, name), one in objects.items() if "template" in one.get("spec", {})}
    assert overlay != "base" or "qdrant" not in workloads
    for name, workload in workloads.items():
        (container,) = workload["spec"]["template"]["spec"]["containers"]
        assert container["securityContext"]["readOnlyRootFilesystem"] and container["resources"]["limits"]["memory"]
        if workload["kind"] != "Job":
            assert {"readinessProbe", "livenessProbe"} <= container.keys() and ("PodDisruptionBudget", name) in objects

    ports = {name: free_port() for kind, name in objects if kind == "Service"}
    pods = {
        name: Pod(rig, objects, workloads[name], ports) for name in ["redis", "shard", "agent", "gateway", "bulk-scan"]
    }
    redis = rig.start(Redis, "redis", [*pods["redis"].command(), "--port", ports["redis"], "--bind", "127.0.0.1"])
    servers = {}
    for name in "shard", "agent", "gateway":
        # The one change to the settings: the shard may read the test's repositories.
        more = ["--allow", forge] if name == "shard" else []
        assert (
            rig.run(*pods[name].command(), "--check", **pods[name].environment()).stdout == "the settings are valid\n"
        )
        servers[name] = rig.start(Server, name, [BINARY, *pods[name].command(), *more], **pods[name].environment())
        for probe in "readinessProbe", "livenessProbe":
            assert http_get(servers[name].admin + pods[name].container[probe]["httpGet"]["path"]) == "ok\n"

    job = pods["bulk-scan"]
    done = rig.run(*map(job.localised, job.command()), **job.environment())
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 3), done.stderr
    assert list((pods["redis"].root / "data").iterdir()) and redis.process.poll() is None
    if overlay == "base":
        client = servers["gateway"].client(job.environment()["PATCHSLEUTH_TOKEN"], secrets / "ca.crt")
        finding = client.find(repositories[0], advisory(3))
        assert finding.candidates and not finding.warnings, "an agent without a model is passed over in silence"
        assert "/Select" in servers["agent"].said("AgentService")
    if overlay == "sandbox":
        client = servers["gateway"].client(job.environment()["PATCHSLEUTH_TOKEN"], secrets / "ca.crt")
        fix = subprocess.check_output(["git", "-C", repositories[0], "rev-parse", "v1.2.0"], text=True).strip()
        test = f"! test -e {pods['agent'].root} && grep check_encoding src/upload.py"
        repair = client.repair(repositories[0], "A flaw", at="v1.1.0", fixes=[fix], exact=True, test=test)
        assert repair.status == REPAIR_STATUS_VERIFIED, "the test ran, and saw none of the agent's files"


def test_the_compose_file_is_valid_and_its_settings_pass(rig, secrets):
    (rig.folder / "secrets").symlink_to(secrets)
    (rig.folder / "k8s").symlink_to(ROOT / "k8s")
    command = ["docker-compose", "--file", ROOT / "compose.yaml", "--project-directory", rig.folder, "config"]
    services = yaml.safe_load(subprocess.check_output(command))["services"]
    for name in "gateway", "shard", "agent":
        service = services[name]
        sources = {v["target"]: v["source"] if v["type"] == "bind" else rig.folder / name for v in service["volumes"]}

        def mounted(text, sources=sources):
            return re.sub("|".join(sources), lambda target: str(sources[target[0]]), text)

        environment = {key: mounted(value) for key, value in service["environment"].items()}
        (rig.folder / "config.toml").write_text(mounted((rig.folder / environment["PATCHSLEUTH_CONFIG"]).read_text()))
        done = rig.run(*service["command"], "--check", "--config", rig.folder / "config.toml", **environment)
        assert done.returncode == 0, done.stderr
