"""An assertion helper for calls that must fail."""

import pytest

from searchdeck.errors import CallFailure


async def expect_call_failure(call):
    """Await `call` and return the failure that it must raise, which must suggest a next step."""
    with pytest.raises(CallFailure) as raised:
        await call
    assert raised.value.next_step
    return raised.value
