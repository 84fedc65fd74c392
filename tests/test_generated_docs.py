from docs.generate import pages


def test_the_generated_docs_match_the_code():
    for file, text in pages().items():
        assert file.read_text("utf-8") == text, f"{file.name} has drifted. Run `make docs`."
