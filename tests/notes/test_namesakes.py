import cProfile
import pstats

from indexer.links.resolver import Resolver


def calls_to_resolve(folders):
    files = [f"Docs/Part {number}/Guide/index.md" for number in range(folders)]
    resolver = Resolver(files)
    with cProfile.Profile() as profile:
        for number, source in enumerate(files):
            other = (number + 1) % folders
            assert resolver.resolve(f"../../Part {other}/Guide/index.md", source, "markdown") == files[other]
            assert resolver.resolve(f"Part {other}/Guide/index", source) == files[other]
            assert resolver.resolve("Guide/index", f"Docs/Part {number}/Intro.md") == source
            assert resolver.resolve("index", "Home.md") == files[0]
    return pstats.Stats(profile).total_calls


def test_ten_times_the_notes_of_one_name_take_ten_times_the_steps():
    assert calls_to_resolve(500) < 11 * calls_to_resolve(50)


def test_among_many_namesakes_a_link_follows_files_that_come_and_go():
    resolver = Resolver(f"Deep/{number}/index.md" for number in range(9))
    assert resolver.resolve("index", "Home.md") == "Deep/0/index.md"
    resolver.add("Top/index.md")
    assert resolver.resolve("index", "Home.md") == "Top/index.md"
    assert resolver.hiding(lambda path: path == "Top/index.md").resolve("index", "Home.md") == "Deep/0/index.md"
    resolver.remove("Top/index.md")
    assert resolver.resolve("index", "Deep/Home.md") == "Deep/0/index.md"
