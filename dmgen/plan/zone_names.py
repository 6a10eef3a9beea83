"""The time zone abbreviations that `ToTime` reads, each as a fixed offset from UTC."""

ZONE_OFFSETS = {
    name: offset
    for offset, names in {
        "-10:00": "HST",
        "-09:00": "AKST HDT",
        "-08:00": "PST AKDT",
        "-07:00": "MST PDT",
        "-06:00": "MDT",
        "-05:00": "EST CDT",
        "-04:00": "EDT",
        "-03:30": "NST",
        "-03:00": "ADT ART BRT",
        "-02:30": "NDT",
        "+00:00": "Z UT UTC GMT WET",
        "+01:00": "BST CET MET MEZ WAT WEST",
        "+02:00": "CAT CEST EET MEST MESZ SAST",
        "+03:00": "EAT EEST IDT MSK",
        "+05:00": "PKT",
        "+05:45": "NPT",
        "+07:00": "ICT WIB",
        "+08:00": "AWST HKT MYT PHT SGT WITA",
        "+09:00": "JST KST WIT",
        "+09:30": "ACST",
        "+10:00": "AEST CHST",
        "+10:30": "ACDT",
        "+11:00": "AEDT",
        "+12:00": "NZST",
        "+13:00": "NZDT",
    }.items()
    for name in names.split()
}
# These are in common use for several zones, so they never convert.
AMBIGUOUS_ZONES = {
    "AMT": {"the Amazon": "-04:00", "Armenia": "+04:00"},
    "AST": {"the Atlantic": "-04:00", "Arabia": "+03:00"},
    "CST": {"North America": "-06:00", "China": "+08:00", "Cuba": "-05:00"},
    "GST": {"the Gulf": "+04:00", "South Georgia": "-02:00"},
    "IST": {"India": "+05:30", "Ireland": "+01:00", "Israel": "+02:00"},
    "SST": {"Samoa": "-11:00", "Singapore": "+08:00"},
}
