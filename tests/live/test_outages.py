"""A server goes down under a running service, and comes back."""

import pytest

from tests.commands import market_graph
from tests.core.logs import text
from tests.live.conftest import DEAR, DEAR_FLAG, USUAL, serving, status, with_history
from tests.live.services import Service, Topic, eventually
from tests.servers import KafkaBroker, missing_tool
from tests.servers.java import free_port


def test_an_outage_of_the_store_loses_nothing(own_neo4j, kafka_broker, tmp_path, monkeypatch):
    for name, value in own_neo4j.env.items():
        monkeypatch.setenv(name, value)
    store, topic = with_history(own_neo4j.uri, tmp_path), Topic(kafka_broker.brokers)
    with serving(store) as client, Service("consume", *topic.options, "--store", store) as consumer:
        own_neo4j.kill()
        topic.send([DEAR.encode()])
        down = [client.get("/healthz"), client.get("/flags")]
        down.append(client.post(text([DEAR]), Idempotency_Key="a"))
        assert client.get("/metrics").status == 200
        eventually(lambda: "trying again" in consumer.said)
        own_neo4j.start()
        assert len(client.post(text([DEAR]), Idempotency_Key="a").json["flags"]) == 1
        assert [flag for _, flag in eventually(lambda: topic.written("flags"))] == [DEAR_FLAG]
        assert consumer.stop() == 0
    assert status(store).flags == 2
    assert [(each.status, each.headers["Retry-After"]) for each in down] == [(503, "1")] * 3
    assert store not in down[0].json["detail"]


class BrokerWithLogin(KafkaBroker):
    """A second listener, which wants a password."""

    def __init__(self):
        super().__init__()
        self.guarded = f"127.0.0.1:{free_port()}"

    def _prepare(self):
        command, file = super()._prepare(), self.home / "server.properties"
        settings = file.read_text().replace("listeners=", f"listeners=SASL://{self.guarded},")
        file.write_text(
            settings.replace("protocol.map=", "protocol.map=SASL:SASL_PLAINTEXT,")
            + "sasl.enabled.mechanisms=PLAIN\nlistener.name.sasl.plain.sasl.jaas.config="
            + 'org.apache.kafka.common.security.plain.PlainLoginModule required user_me="hunter2";'
        )
        return command


@pytest.mark.server
@pytest.mark.skipif(bool(missing_tool()), reason="needs Java and Maven")
def test_a_login_passes_through_and_a_restart_of_the_broker_is_waited_out(file, tmp_path):
    login = tmp_path / "client.properties"
    login.write_text(
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
        "sasl.username=me\nsasl.password=hunter2\n"
    )
    with BrokerWithLogin() as broker:
        topic = Topic(broker.brokers)
        command = ["consume", "--brokers", broker.guarded, "--topic", topic.name]
        command += ["--store", file, "--kafka-config", login]
        refused = market_graph(*command, "-X", "sasl.password=hunter3", "-X", "debug=all", status=1)
        assert "Authentication failed" in refused.stderr.splitlines()[-1]
        assert "hunter" not in refused.stderr
        with Service(*command) as service:
            topic.send([USUAL.encode()])
            eventually(lambda: status(file).purchases == 3)
            broker.kill()
            broker.start()
            topic.send([DEAR.encode()])
            assert eventually(lambda: topic.written("flags")) == [("6", DEAR_FLAG)]
            broker.kill()
            assert service.stop() == 0
