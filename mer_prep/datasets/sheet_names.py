"""What a bundle may call the sheet that it was made from. A user's own name for a file may be private."""

from pathlib import Path

from mer_prep.datasets.sheets import WORKBOOKS

# The names under which the publishers ship their sheets. They identify a dataset's release.
PUBLISHED = (
    "CASME-coded-20190721.xls",
    "CASME2-coding-20140508.xlsx",
    "CASME2-coding-20190701.xlsx",
    "CAS(ME)^2code_final(Updated).xlsx",
    "CAS(ME)3_part_A_v2.xls",
    "cas(me)3_part_A_ME_label_JpgIndex_v2.xlsx",
    "4DME_Labelling_Micro_release v1.xlsx",
    "training_full_with_AU.xlsx",
    "testA_full_with_AU.xlsx",
    "testB_full_with_AU.xlsx",
    "MMEW_Micro_Exp.xlsx",
    "SAMM_Micro_FACS_Codes_v2.xlsx",
    "SAMM_20181215_Micro_FACS_Codes_v2.xlsx",
    "SAMM_LongVideos_V2_Release.xlsx",
    "SMIC-HS-E_annotation.xlsx",
    "SMIC-HS-E_annotation_2019.xlsx",
)


def public_name(sheet: Path, named: bool) -> str | None:
    """The publisher's file name. Any other sheet is `clips` if the config `named` it, and None if it was found."""
    if sheet.name in PUBLISHED:
        return sheet.name
    suffix = sheet.suffix.lower()
    return f"clips{suffix if suffix in WORKBOOKS else '.csv'}" if named else None
