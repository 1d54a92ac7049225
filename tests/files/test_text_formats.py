import pytest

from maxlogit.files.events import event_batches, read_events
from maxlogit.files.formats import detect_format
from maxlogit.files.sentences import conllu_sentences, read_conllu, tokenised_sentences

CONLLU = """\
# text = Don't go
1-2 Don't _ _ _ _ _ _ _ _
1 Do do AUX VB _ 3 aux _ _
2 n't not PART RB _ 3 advmod _ _
2.1 you you PRON PRP _ _ _ 3:nsubj _
3 go go VERB VB _ 0 root _ _

1 # # SYM NN _ 0 root _ _
""".replace(" ", "\t")


def test_events(write):
    path = write("yes a w=12:30 w=:\r\n\nno a:2.5 b a\nno\n")
    events = read_events(path)
    assert events.contexts == [["a", "w=12:30", "w=:"], {"a": 3.5, "b": 1}, []]
    assert (events.labels, events.rows) == (["yes", "no", "no"], [1, 3, 4])
    assert next(event_batches(path, labelled=False)).contexts[2] == ["no"]
    with pytest.raises(ValueError, match=r"line 1: .*not a finite"):
        read_events(write("yes a:1e999"))


def test_ranges_and_empty_nodes_are_not_words(write):
    words, tags = read_conllu(write(CONLLU))
    assert (words, tags) == ([["Do", "n't", "go"], ["#"]], [["AUX", "PART", "VERB"], ["SYM"]])
    assert read_conllu(write(CONLLU), "xpos")[1][1] == ["NN"]


@pytest.mark.parametrize("text", [CONLLU, "\ufeff" + CONLLU.replace("\n", "\r\n") + "\n\n# end"])
def test_writing_tags_keeps_every_other_byte(write, text):
    sentences = conllu_sentences(write(text))
    written = "".join(s.with_tags([tag.lower() for tag in s.tags()]) for s in sentences)
    for tag in ("AUX", "PART", "VERB", "SYM"):
        text = text.replace(tag, tag.lower())
    assert written == text


def test_faults_in_conllu_name_the_line(write):
    with pytest.raises(ValueError, match="line 4: the word has no UPOS"):
        read_conllu(write(CONLLU.replace("PART", "_")))
    with pytest.raises(ValueError, match=r"line 6: .*tabs"):
        read_conllu(write(CONLLU.replace("3\tgo\t", "3 go ")))


def test_tokenised_text_keeps_blank_lines(write):
    assert list(tokenised_sentences(write("\ufeffa  b\r\n\n好\u3000瓜"))) == [
        ["a", "b"],
        [],
        ["好", "瓜"],
    ]


@pytest.mark.parametrize(
    ("content", "name", "format"),
    [
        ("+1 3:1 7:.5\n-1\n", "a9a.t", "libsvm"),
        ("yes a b:2\nno w=, c\nno d\n", "train.txt", "events"),
        ("25, Private, <=50K\n38, State, >50K\n", "adult.data", "csv"),
        ("ham\tOk then\nspam\tWin now\n", "messages", "csv"),
        ('{"x": 1}\n', "records", "jsonl"),
        (CONLLU, "treebank", "conllu"),
        ("yes a b\n", "DATA.CSV.GZ", "csv"),
    ],
)
def test_formats(write, content, name, format):
    assert detect_format(write(content, name)) == format
    assert detect_format(write(content, name), "tokens") == "tokens"


def test_english_treebank(shared):
    words, _ = read_conllu(shared / "data/ud/en_ewt-ud-test.conllu.gz")
    assert (len(words), sum(map(len, words))) == (2077, 25_094)
