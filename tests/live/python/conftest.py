import asyncio

import pytest


@pytest.fixture(params=["threads", "asyncio"])
def adapt(request):
    """Gives a plain function the form under test."""

    def as_async(function):
        async def call(*arguments):
            await asyncio.sleep(0)
            return function(*arguments)

        return call

    return as_async if request.param == "asyncio" else lambda function: function
