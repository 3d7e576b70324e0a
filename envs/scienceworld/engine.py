"""The ScienceWorld simulator, as it runs inside a child process."""

from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from scienceworld.constants import JAR_PATH

_JAVA_OPTIONS = [
    # The simulator walks sets of objects in the order of their identity hashes. Unless those are
    # constant, the same commands give different text on every load.
    "-XX:+UnlockExperimentalVMOptions",
    "-XX:hashCode=2",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",  # Or a killed JVM leaves a file behind.
    "-Xmx1g",
]


class Simulator:
    def __init__(self, simplifications: str) -> None:
        # The package's own wrapper opens two ports with no password, on which any local user can
        # run Java. This one is on 127.0.0.1 and needs a token.
        port, token = launch_gateway(
            classpath=JAR_PATH,
            javaopts=_JAVA_OPTIONS,
            java_path="java",
            die_on_exit=True,
            enable_auth=True,
        )
        parameters = GatewayParameters(address="127.0.0.1", port=port, auth_token=token)
        self._gateway = JavaGateway(gateway_parameters=parameters)
        self._server = self._gateway.jvm.scienceworld.runtime.pythonapi.PythonInterface()
        self._simplifications = simplifications

    def load(self, name: str, variation: int) -> str:
        """Start a task, and give its description."""
        self._task = name, variation
        self._commands: list[str] = []
        self._spelt_out = self._spell_out(name, variation)
        self._server.load(name, variation, self._spelt_out, False)
        return str(self._server.getTaskDescription())

    def step(self, command: str) -> tuple[str, int, bool]:
        self._commands.append(command)
        text = self._server.step(command)
        return text, round(100 * self._server.getScore()), self._server.getCompleted()

    def goals(self) -> str:
        return str(self._server.getGoalProgressStr())

    def gold_path(self) -> list[str]:
        """Only a fresh load gives it, so the episode so far is played again afterwards."""
        played = self._commands
        self._server.load(*self._task, self._spelt_out, True)
        path = list(self._server.getGoldActionSequence())
        self.load(*self._task)
        for command in played:
            self.step(command)
        return path

    def _spell_out(self, name: str, variation: int) -> str:
        """The simulator knows "easy" only by itself, and what it stands for depends on the task."""
        asked = self._simplifications.split(",")
        if "easy" not in asked or len(asked) == 1:
            return self._simplifications
        self._server.load(name, variation, "easy", False)
        easy = self._server.getSimplificationsUsed().split(", ")
        return ",".join(sorted({*easy, *asked} - {"easy"}))
