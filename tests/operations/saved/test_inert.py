import re

import pytest
from lxml import html

from catalog_crawler.operations.saved.inert import inert
from catalog_crawler.reading.containers.markup import parse_html


@pytest.mark.parametrize(
    "markup",
    [
        "<a href='//out' ping='//out' target=_top>kept</a>",
        "<meta http-equiv=refresh content='0;//out'><base href='//out'><link rel=preconnect href='//out'>kept",
        "<picture><source srcset='//out'><img src='//out' alt=kept></picture>",
        "<embed src='//out'>kept<video src='//out'><track src='//out'></video>",
        "<svg><a href='//out'><script>out()</script></a></svg><math href='//out'></math>kept",
        "<noscript><p title='</noscript><img src=//out>'></noscript>kept",
        "<form action='//out'><button formaction='//out'>kept</button><input type=image src='//out'></form>",
        "<p style='background:URL( //out)'>kept</p><p style='background:\\75rl(//out)'></p>",
        "<style>@import '//out'; p{background:-webkit-image-set('//out' 1x)}/* */b{cursor:url(//out)}</style>kept",
        "<style>p{color:red}<\\/style><img src=//out></style>kept",
        "<x-y onclick=out() is=out background='//out'>kept</x-y><template><img src='//out'></template>",
        "<iframe srcdoc='<img src=//out>'></iframe><table background='//out'><td>kept</table>",
    ],
    ids=lambda markup: re.match(r"<([\w-]+)", markup)[1],
)
def test_what_could_run_load_or_lead_away_is_gone(markup):
    written = inert(parse_html(markup, ""))
    assert not re.search(r"\bout\b", written)
    assert "kept" in html.fromstring(written).body.text_content()


def test_text_and_harmless_styles_stay_however_deep():
    markup = "<style>p{color:red}</style>" + "<div>" * 1500 + "<p class='a\"b' style='margin:0'>&lt;b&gt;</p>"
    assert re.search(r'p{color:red}.*<p class="a&quot;b" style="margin:0">&lt;b&gt;</p>', inert(parse_html(markup, "")))
