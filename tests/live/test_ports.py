from live.ports import free_port


def test_a_port_is_not_given_again_before_its_server_listens():
    ports = [free_port() for _ in range(1000)]
    assert len(set(ports)) == len(ports)
