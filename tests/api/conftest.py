import pytest

from callproof.api import UR_RELEASES

IN_CI = ("2026.0", "2026.2")


@pytest.fixture(
    params=[
        pytest.param(it, marks=() if it in IN_CI else pytest.mark.extended) for it in UR_RELEASES
    ]
)
def release(request):
    return request.param
