from tests.annotations.publishing.conftest import project as project
