"""The papers that introduce each published dataset, by its `corpus`."""

AFFECTS_RESULTS = False

_TAC = "IEEE Transactions on Affective Computing"
_TPAMI = "IEEE Transactions on Pattern Analysis and Machine Intelligence"
_FG = "IEEE International Conference on Automatic Face and Gesture Recognition"

_SMIC = (
    "X. Li, T. Pfister, X. Huang, G. Zhao and M. Pietikäinen. A spontaneous micro-expression database: "
    f"Inducement, collection and baseline. {_FG}, 2013."
)
_SMIC_E = (
    "X. Li, X. Hong, A. Moilanen, X. Huang, T. Pfister, G. Zhao and M. Pietikäinen. Towards reading hidden emotions: "
    f"A comparative study of spontaneous micro-expression spotting and recognition methods. {_TAC} 9(4), 2018."
)
OBJECTIVE_CLASSES = (
    "A. K. Davison, W. Merghani and M. H. Yap. Objective classes for micro-facial expression recognition. "
    "arXiv:1708.07549, 2017."
)

CITATIONS = {
    "casme": [
        "W.-J. Yan et al. CASME database: A dataset of spontaneous micro-expressions collected from "
        f"neutralized faces. {_FG}, 2013."
    ],
    "casme2": [
        "W.-J. Yan, X. Li, S.-J. Wang, G. Zhao, Y.-J. Liu, Y.-H. Chen and X. Fu. CASME II: An improved "
        "spontaneous micro-expression database and the baseline evaluation. PLoS ONE 9(1), e86041, 2014."
    ],
    "casme_sq": [
        "F. Qu, S.-J. Wang, W.-J. Yan, H. Li, S. Wu and X. Fu. CAS(ME)²: A database for spontaneous "
        f"macro-expression and micro-expression spotting and recognition. {_TAC} 9(4), 2018."
    ],
    "casme3": [
        "J. Li et al. CAS(ME)³: A third generation facial spontaneous micro-expression database with depth "
        f"information and high ecological validity. {_TPAMI}, doi:10.1109/TPAMI.2022.3174895."
    ],
    "dfme": [
        "S. Zhao, H. Tang, X. Mao, S. Liu, Y. Zhang, H. Wang, T. Xu and E. Chen. DFME: A new benchmark for dynamic "
        f"facial micro-expression recognition. {_TAC}, doi:10.1109/TAFFC.2023.3341918."
    ],
    "4dme": [
        "X. Li, S. Cheng, Y. Li, M. Behzad, J. Shen, S. Zafeiriou, M. Pantic and G. Zhao. 4DME: A spontaneous 4D "
        f"micro-expression dataset with multimodalities. {_TAC}, doi:10.1109/TAFFC.2022.3182342."
    ],
    "mmew": [
        "X. Ben, Y. Ren, J. Zhang, S.-J. Wang, K. Kpalma, W. Meng and Y.-J. Liu. Video-based facial micro-expression "
        f"analysis: A survey of datasets, features and algorithms. {_TPAMI}, doi:10.1109/TPAMI.2021.3067464."
    ],
    "samm": [
        "A. K. Davison, C. Lansley, N. Costen, K. Tan and M. H. Yap. SAMM: A spontaneous micro-facial movement "
        f"dataset. {_TAC} 9(1), 2018.",
        OBJECTIVE_CLASSES,  # its sheet asks for this with the emotions too
    ],
    **{corpus: [_SMIC] for corpus in ("smic", "smic_vis", "smic_nir")},
    **{corpus: [_SMIC, _SMIC_E] for corpus in ("smic_e", "smic_e_vis", "smic_e_nir")},
}
