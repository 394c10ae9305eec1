"""uv gets its packages from where pip would."""

import sys
from pathlib import Path

from installer.sources import pip_settings, uv_options, uv_variables


def test_pips_files_and_variables_become_uvs(tmp_path, monkeypatch):
    file = tmp_path / "pip.conf"
    file.write_text(
        "[global]\nindex-url = https://old.example/simple\n"
        "[install]\nindex-url = https://mirror.example/simple?a=b\n"
        "find-links =\n    /one\n    /two\nextra-index-url = https://old.example/more\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(file))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "https://more.example/simple")
    monkeypatch.setenv("PIP_NO_INDEX", "yes")
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)

    settings = pip_settings(Path(sys.executable))

    variables = uv_variables(settings)
    assert variables["UV_DEFAULT_INDEX"] == "https://mirror.example/simple?a=b"
    assert variables["UV_INDEX"] == "https://more.example/simple"
    assert variables["UV_FIND_LINKS"] == "/one,/two"
    assert uv_options(settings) == ["--no-index"]


def test_uv_trusts_the_certificates_that_pip_does(monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "company.pem")
    assert uv_variables({}) == {"SSL_CERT_FILE": "company.pem", "UV_TLS_CA_STORE": "system,bundled"}
    assert uv_variables({"cert": "mirror.pem"})["SSL_CERT_FILE"] == "mirror.pem"
