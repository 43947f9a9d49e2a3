"""The Python wrapper, as run.py describes."""

import sys
import time

from kpart.confluent import Producer


def main(brokers: str, topic: str, scheme: str, records: str) -> None:
    keys, value = [b"%036d" % number for number in range(int(records))], bytes(100)
    with Producer({"bootstrap.servers": brokers}, scheme=scheme) as producer:
        for _ in sys.stdin:
            start = time.perf_counter()
            for key in keys:
                producer.produce(topic, key=key, value=value)
            producer.flush()
            print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
