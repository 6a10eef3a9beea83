"""A file in a Windows code page is read as it was written, with no setting."""

import pytest
from support.source_files import columns


@pytest.mark.parametrize("padding", [0, 3000])
@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["Łódź"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1250", ["Plzeň", "České Budějovice", "Přerov"]),
        ("cp1251", ["Москва", "Київ"]),
        ("cp1252", ["Hélène"]),
        ("cp1252", ["Peña", "España", "Muñoz"]),
        ("cp1252", ["Ålesund", "Tromsø"]),
        ("cp1252", ["Zoë", "£5 café", "it’s"]),
        ("cp1252", ["Israël"]),
        ("cp1252", ["Acme ®"]),
        ("cp1252", ["© 2020 Acme"]),
        ("cp1252", ["5 µm"]),
        ("cp1252", ["µg/m³"]),
        ("cp1252", ["Nº 5", "¥500"]),
        ("cp1252", ["§ 4", "20°C"]),
        ("cp1252", ["CEARÁ", "ÉVORA"]),
        ("cp1252", ["Tromsø"] * 30),
        ("cp1252", ["HAUTES-PYRÉNÉES", "ZÜRICH", "CÁDIZ"]),
        ("cp1253", ["Αθήνα", "Θεσσαλονίκη"]),
        ("cp1254", ["İstanbul", "Şanlıurfa", "Diyarbakır"]),
        ("cp1255", ["ירושלים"]),
        ("cp1256", ["القاهرة"]),
        ("cp1257", ["Rīga", "Liepāja", "Jēkabpils"]),
        ("cp932", ["東京", "さいたま"]),
        ("cp932", ["カメラ", "テレビ"]),
        ("cp949", ["서울", "부산"]),
        ("gb18030", ["北京", "上海"]),
        ("koi8-r", ["Москва", "Новосибирск"]),
        ("cp866", ["Москва", "Новосибирск"]),
        ("cp874", ["กรุงเทพมหานคร", "เชียงใหม่"]),
        ("big5", ["臺北市", "高雄市", "新竹縣"]),
        ("euc-jp", ["東京", "さいたま"]),
        ("utf-16", ["東京", "Łódź"]),
    ],
)
def test_the_encoding_is_detected(sources, encoding, names, padding):
    cities = ["London"] * padding + names + ["Paris"] * padding
    content = "city,status,n\n" + "".join(f"{city},returned by the customer,1\n" for city in cities)
    assert columns(sources.read(content.encode(encoding)))["city"] == cities


def test_the_other_columns_of_a_wide_row_do_not_hide_the_encoding(sources):
    cities = ["Łódź", "Kraków", "Gdańsk", "Białystok", "Częstochowa"]
    others = "returned by the customer,warehouse north,john.smith@example.com,Standard Class,Office Supplies,1"
    content = "city,a,b,c,d,e,n\n" + "".join(f"{city},{others}\n" for city in cities)
    assert columns(sources.read(content.encode("cp1250")))["city"] == cities


@pytest.mark.parametrize("name", ["Köln", "Łódź", "Москва", "東京"])
def test_utf8_with_a_stray_byte_is_an_error_in_any_script(sources, name):
    content = f"city,n\n{name},1\n{name},2\n".encode() + "Köln,3\n".encode("cp1252")
    assert "line 4 is not utf-8 text" in sources.error(content)
