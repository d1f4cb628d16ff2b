"""Korean names and addresses, on ko-pii's dictionaries of surnames, titles, places and common words.

Its own name detector is not used: it takes words such as 주문번호 and 휴대폰 for names, which would break a replay.
"""

import re
from collections.abc import Iterator

from ko_pii import dictionaries as words
from ko_pii.dictionaries.field_labels import FIELD_LABELS_NAME
from ko_pii.dictionaries.surnames import surname_prefix_len
from ko_pii.patterns import address

from goldgate.production.redaction.spans import Span

_TELLING_SURNAMES = frozenset("김박최윤곽류홍송황")
"""Few ordinary words begin with these."""
_COMMON_SURNAMES = _TELLING_SURNAMES | frozenset(
    "이정강조장임한오서신권안전유고문양손배백허남심노하성차주우구민나진엄변채원방천"
)
_FIRST = frozenset(
    "가강건경계관광국귀규근금기길나난남다단대덕도동두라래로리린만명무문미민범별병보복본봉부빛사상새서석선성"
    "세소솔송수숙순슬승시신아안애양여연영예오옥완요용우욱운원유윤율은을의이익인일자장재전점정제종주준중지"
    "진찬창채천철초춘충치태택판필하학한해향혁현형혜호홍화환효훈휘흥희"
)
_SECOND = frozenset(
    "건걸겸경곤교구국권규균근기길나남늘담덕동라란람랑래련렬령례록롬룡률름리린림만명모무묵문미민배범별병복"
    "봄봉비빈빛산상새서석선설섭성솔송수숙순슬승식신실심아안애언연열엽영예오옥온완용우욱운웅원유윤율은음익"
    "인일임자재정종주준중지진찬창채철춘태택표필하학한해향헌혁현형혜호홍화환효후훈휘흠희"
)
"""Syllables that often stand first and second in a given name."""
_SUFFIXES = frozenset("은인한지서자기성용일명원실상중화비후표수식안권정문재구동산배래교나하해만리")
"""Those of them that also turn a noun into another word."""

_GIVEN_NAMES = frozenset(
    """
    지은 하은 예은 다은 가은 나은 시은 소은 서은 채은 혜은 정은 성은 영은 주은 재은 고은 민지 수지 예지 은지 현지
    윤지 혜지 영지 민서 준서 현서 윤서 은서 예서 진서 영서 지원 예원 채원 서원 혜원 주원 시원 승원 성원 동원 도원
    민수 철수 지수 영수 현수 진수 정수 성수 준수 경수 병수 광수 상수 은수 희수 연수 혜수 태수 동수 종수 민재 성재
    영재 승재 현재 윤재 민기 준기 슬기 영기 승기 민성 지성 태성 진성 준성 우성 윤성 재성 대성 은정 민정 수정 유정
    혜정 현정 희정 윤정 소정 미정 효정 영자 순자 정자 숙자 미자 명자 경자 춘자 옥자 혜인 다인 정인 수인 아인 지안
    이안 리안 시안 지한 요한 승한 시후 지후 윤후 유리 규리 혜리 아리 예리 나리 유나 하나 예나 한나 안나 미나 지나
    리나 정화 미화 선화 은화 경화 영화 영식 정식 민식 준식 준하 민하 지하 윤하 도하 시하 길동 은비 단비 나래 준표
    지용 태용 재용 승용 성일 영일 준일 상일 은실 영구 진구 민구
    """.split()  # noqa: SIM905
)
"""Frequent given names that end in one of those."""
_LOOKALIKES = frozenset(["최신형", "최우선", "최우수", "최종안", "문자열", "주인", "주인공", "방사선", "안전모"])

_TITLES = words.TITLES | words.ALL_GOV_TITLES
_HONORIFIC = (
    r"고객|회원|환자|선생|학생|어르신|담당자|상담원|상담사|기사|보호자|사모|어린이"
    r"|귀하|드림|올림|배상|명의|본인|위원|기자"
)
_TAIL = re.compile(
    r"(?:입니|이에요|예요|이고|이구|이며|이라|이신|이십|이세요|이시|이었|였|인데|이요|이야|이다"
    r"|인가|라고|라는|께|에게|한테|으로|님|씨)[가-힣]*"
    r"|이?(?:[은는이가을를의와과도만랑아야요로고나에인임네측]|에서|하고|부터|보다|처럼|와의|과의|와는|과는)?"
)
"""What may follow a name within its word."""
_TITLED = re.compile(
    rf" ?(?:[님씨](?![앗름])|{_HONORIFIC}|{'|'.join(sorted(t for t in _TITLES if len(t) > 1))}|[군양](?![가-힣]))"
)
_DETAILS = re.compile(
    r"에게|한테|께|[ \t]{0,8}[(/,|]?[ \t]{0,8}"
    r"(?:01\d|\d{6}|(?:만 ?)?\d\d?세|[남여][,/)]|인\)|서명|[\w.]{1,30}@|생년|주민|19\d\d)"
)
_LABELS = "|".join(sorted(FIELD_LABELS_NAME - {"참조"}))
_LABELLED = re.compile(
    rf"(?:{_LABELS}|예금주|명의자|수[령취]인|받[는으]실? ?(?:분|사람)|보내는 ?(?:분|사람)"
    rf"|(?:고객|회원|환자|주문자|예약자)명"
    r"|주문자|예약자|구매자|담당자|대표자|소유자|계약자|가입자|작성자|임[대차]인|상담원)"
    r"(?:\([^()\n]{1,8}\))?(?:[ \t\"']*[:=][ \t\"']*|(?P<spoken>[은는이가]? +))$"
)
_OWN_NAME = re.compile(r"(?:(?:제|내|저의) ?이름|성함|성명)[은이]? $")
_INTRODUCED = re.compile(
    r"(?:저는|제가|나는|아들|딸|남편|아내|[어할]머니|아버지|엄마|아빠|동생|친구|고객|담당|전결|[갑을]:) $"
)
_ROLE = re.compile(r"([가-힣]{2,12})\)?( ?: ?| )$")
_CELL_END = re.compile(r"  |\t| \|")
_WORD = re.compile(r"[가-힣]{2,}")
_WITHOUT_SURNAME = re.compile(r"(?:성명|성함|(?<![가-힣] )(?<![가-힣])이름) ?: ?([가-힣]{2,4})(?![가-힣]| [가-힣])")
_ROMANISED = re.compile(r" ?\(([A-Z][A-Za-z]{1,12},?(?:[ -][A-Za-z]{1,12}){1,3})\)")
_FOREIGN = re.compile(
    r"(?:(?:(?:성명|이름|성함)[^\n:]{0,8}|임[대차]인|신청인|수[령취]인|예금주): ?|[A-Za-z] [A-Z][A-Za-z]{1,20} ?\()"
    r"([가-힣]{1,5}(?: [가-힣]{1,4}){1,3})"
    r"(?=\)| ?[(/,\n]|$)"
)


def _is_word(text: str) -> bool:
    checks = (words.is_common_word, words.is_field_label, words.is_province, words.is_district, words.is_country)
    return text in _TITLES or text in _LOOKALIKES or any(check(text) for check in checks) or words.is_common_dong(text)


def likeness(name: str) -> int:
    """How much a word looks like a full name: 0 not at all, 1 it could be, 2 it does, 3 it needs no cue."""
    given = name[surname_prefix_len(name) :] if len(name) != 3 else name[1:]
    if not surname_prefix_len(name) or not 1 <= len(given) <= 2 or _is_word(name):
        return 0
    if len(given) == 1:
        return 0 if given not in _SECOND else 2 if name[0] in _TELLING_SURNAMES else 1
    telling = name[0] in _TELLING_SURNAMES
    if len(name) == 4 and given[1] == "이":  # 남궁민이고 is 남궁민 and a particle
        return 0
    if given in _TITLES or given[1] in "님씨" or (given[1] == "자" and given not in _GIVEN_NAMES and not telling):
        return 0
    if given[0] not in _FIRST or given[1] not in _SECOND:
        return int(not _is_word(name[:2]) and (telling or given[0] in _FIRST or given[1] in _SECOND))
    if given in _GIVEN_NAMES and name[0] in _COMMON_SURNAMES and not (given[1] == "은" and _is_word(name[:2])):
        return 3
    if _is_word(name[:2]) and given[1] in _SUFFIXES:
        return 2
    return 3 if telling or len(name) == 4 or (name[0] in _COMMON_SURNAMES and given[1] not in _SUFFIXES) else 2


def _cue(text: str, start: int, end: int) -> int:
    """How firmly the words around say that a name stands here: 0 not at all, 1 they suggest it, 2 they say so."""
    before = text[max(0, start - 24) : start]
    label = _LABELLED.search(before)
    titled = _TITLED.match(text, end)
    if (label and not label["spoken"]) or (titled and titled[0].strip() in ("님", "씨")) or _OWN_NAME.search(before):
        return 2
    in_cell = before[-2:] in ("", "  ", "| ") or before[-1] in "\n\t"
    if in_cell and _CELL_END.match(text, end):
        return 1
    if label or titled or _DETAILS.match(text, end) or _INTRODUCED.search(before):
        return 1
    role = _ROLE.search(before)
    if role is None:
        return 0
    endings = "자인원장관사의" if ":" in role[2] else "팀관"
    return int(role[1][-2:] in _TITLES or role[1][-3:] in _TITLES or role[1][-1] in endings)


def find_korean_names(text: str) -> Iterator[Span]:
    for match in _WORD.finditer(text):
        word, start = match[0], match.start()
        if not surname_prefix_len(word) or _is_word(word):
            continue
        for length in (4, 3, 2):
            tail = word[length:]
            if length > len(word) or not (level := likeness(word[:length])):
                continue
            if not (_TAIL.fullmatch(tail) or _TITLED.match(tail)):
                continue
            if level == 3 or level + _cue(text, start, start + length) >= 3:
                yield Span(start, start + length, "name")
                if romanised := _ROMANISED.match(text, start + length):
                    yield Span(*romanised.span(1), "name")
                break
    for pattern in (_FOREIGN, _WITHOUT_SURNAME):
        yield from (Span(*m.span(1), "name") for m in pattern.finditer(text) if not any(map(_is_word, m[1].split())))


_REGION = "|".join(sorted({*words.PROVINCES, *words.PROVINCE_ABBREV, *words.EXTRA_CITY_ABBREV}, key=len, reverse=True))
_BUILDING = (
    r"[가-힣A-Za-z0-9]{0,16}(?:아파트|빌라|빌딩|타워|오피스텔|맨션|하우스|주택"
    r"|원룸|상가|센터|청사|프라자|플라자|리조트|마을|단지)"
)
_UNIT = r"(?:(?:지하 ?|B)?\d{1,4}(?:동|층|호|단지)|[A-Z가나다라]동(?![가-힣])|\d{1,4}-\d{3,4}호?(?![-\d]))"
_FLAT = r"(?<![\d-])\d{1,4}동 ?\d{1,4}호"
STREET = re.compile(
    r"\d?[가-힣][가-힣A-Za-z0-9·]{0,14}(?:(?:로|길)(?: ?\d{1,4}[가-힣]?길)?|[동리]|[읍면](?= 산)|동?\d가)"
    r" ?(?:산 ?)?\d{1,5}(?:-\d{1,4})?(?:번지)?"
    r"(?![-\d]|[,.:]\d{2,3}(?![\d동호층])|[%원개건명일월년시분초회만천])"
)
"""The part of an address that says which building."""
_ADDRESS = re.compile(
    rf"(?<![가-힣])(?P<region>(?:{_REGION})[시도]? )?(?P<district>(?:[가-힣]{{1,7}}[시군구] ){{0,2}})"
    rf"(?:[가-힣]{{1,6}}\d?[읍면동] )?"
    rf"(?:(?P<street>{STREET.pattern})|(?:[가-힣A-Za-z0-9]{{2,16}} ){{1,2}}?(?={_FLAT}))"
    rf"(?P<detail>(?:,? ?{_UNIT}|,? (?:[가-힣A-Za-z0-9]{{2,16}} ){{1,2}}?{_UNIT}|,? {_BUILDING}){{0,5}})"
    r"(?: ?\([가-힣0-9]{1,8}[동가리](?:, ?[가-힣A-Za-z0-9 ]{1,20})?\))?"
)
_ADDRESS_CUE = re.compile(r"(?:주소|배송지|소재지|거주지|자택|사는 곳|address)[^\n.]{0,12}$")
_HAS_STREET = re.compile(r"[로길동리가읍면] ?(?:산 ?)?\d|\d호")
_HOME = re.compile(r"주소|거주|자택|본적|살[고아던]|사는|이사")
_PIECE = 2000


def find_korean_addresses(text: str) -> Iterator[Span]:
    for match in _ADDRESS.finditer(text) if _HAS_STREET.search(text) else ():
        placed = match["region"] or any(map(words.is_district, match["district"].split()))
        cued = _ADDRESS_CUE.search(text, max(0, match.start() - 20), match.start())
        numbered = match["detail"].endswith(("호", "층"))
        if match["street"]:
            street = re.split(r" ?\d+(?:-\d+)?(?:번지)?$", match["street"])[0]
            known = words.is_legal_dong(street) or re.search(r"..대로$|\d번?길$", street)
            adverb = street.endswith("으로") or street in ("그대로", "제대로")
            if (placed or cued or numbered or known) and not adverb:
                yield Span(*match.span(), "address")
        elif placed or re.match(_BUILDING, match[0]):
            yield Span(*match.span(), "address")
    yield from (Span(*match.span(), "address") for match in re.finditer(f"(?:{_BUILDING} ?)?{_FLAT}", text))
    if _HOME.search(text):
        # ko-pii compares each find with every other, so it gets a piece at a time.
        for offset in range(0, len(text), _PIECE):
            for found in address.detect(text[offset : offset + _PIECE]):
                if found.extra["format"] == "loose" or found.extra.get("admin_kind") == "dong":
                    yield Span(offset + found.start, offset + found.end, "address")
