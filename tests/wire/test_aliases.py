from hypothesis import given
from hypothesis import strategies as st

from seekproxy.wire.aliases import Aliases, Tool

names = st.sampled_from(["find", "client_find", "a", "a__b", "b", "x" * 60, "y" * 60])
tools = st.builds(Tool, names, st.none() | names, st.booleans())


@given(st.lists(tools, unique=True))
def test_each_tool_gets_a_usable_name_of_its_own_and_is_found_again(declared):
    aliases = Aliases({"find"}, [t.name for t in declared if t == Tool(t.name)])
    upstream = [aliases.upstream(tool) for tool in declared]
    assert len(set(upstream)) == len(declared)
    assert all(len(name) <= 64 and name != "find" for name in upstream)
    assert [aliases.originals.get(name, Tool(name)) for name in upstream] == declared
