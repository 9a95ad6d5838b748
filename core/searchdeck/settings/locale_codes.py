"""The country and language codes that `results.country` and `results.language` accept."""

import re

from searchdeck.i18n import N_
from searchdeck.settings.fields import Validator

_ISO_3166_CODES = """
AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS
BT BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE
EG EH ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM
HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC
LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV MW MX MY MZ NA
NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO RS RU RW
SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO
TR TT TV TW TZ UA UG UM US UY UZ VA VC VE VG VI VN VU WF WS YE YT ZA ZM ZW
"""
_ISO_639_CODES = """
aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de
dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia
id ie ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo
lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl
ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk
tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
COUNTRY_CODES = frozenset(_ISO_3166_CODES.split())
LANGUAGE_CODES = frozenset(_ISO_639_CODES.split())

_LANGUAGE_TAG = re.compile(r"(?P<language>[a-z]{2})(-[A-Z][a-z]{3})?(-[A-Z]{2})?")


def _normalize_country(text: str) -> str:
    return "GB" if text.upper() == "UK" else text.upper()


def _normalize_language(text: str) -> str:
    language, *subtags = text.replace("_", "-").split("-")
    cased_subtags = (subtag.title() if len(subtag) == 4 else subtag.upper() for subtag in subtags)
    return "-".join((language.lower(), *cased_subtags))


def _is_valid_language(text: str) -> bool:
    tag = _LANGUAGE_TAG.fullmatch(text)
    return not text or (tag is not None and tag["language"] in LANGUAGE_CODES)


COUNTRY_VALIDATOR = Validator(
    lambda text: not text or text in COUNTRY_CODES,
    N_("a two-letter country code, such as US or DE, or empty"),
    _normalize_country,
)
LANGUAGE_VALIDATOR = Validator(
    _is_valid_language, N_("a language code, such as en or zh-CN, or empty"), _normalize_language
)
