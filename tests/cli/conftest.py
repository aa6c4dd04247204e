import subprocess

import pytest

from tests.harness import BIN


@pytest.fixture
def launch(user):
    def launch(*arguments, **options):
        return subprocess.Popen(
            [BIN / "seekproxy", *arguments], env=user, start_new_session=True, **options
        )

    return launch
