"""Each benchmark's source, credit, licence (as its repository states it) and checksum."""

from dataclasses import dataclass

from kgbrain_training.datasets import upstream

_CONVE = "TimDettmers/ConvE/master"
_KG_BERT = "yao8839836/kg-bert/62b76ed5652bf3da5a355cbe9c1109f58290756f/data"
_CODEX = "tsafavi/codex/master/data"
_THOR = "adaruna3/continual-kge/HEAD/datasets/THOR_U"
_FREEBASE_LABELS = upstream.page_titles(f"{_KG_BERT}/FB15k-237/FB15k_mid2name.txt")
_WORDNET_LABELS = upstream.glossed_words(f"{_KG_BERT}/WN18/entity2text.txt")
_SPLITS = ("train", "valid", "test")


@dataclass(frozen=True)
class Dataset:
    name: str
    about: str
    credit: str
    licence: str
    repository: str  # on GitHub
    sha256: str  # see download.checksum
    source: upstream.SplitSource
    labels: upstream.LabelSource | None = None
    splits: tuple[str, ...] = _SPLITS

    @property
    def notice(self) -> str:
        return (
            f"{self.name}: {self.about}\n"
            f"  Credit: {self.credit}\n"
            f"  Licence: {self.licence}\n"
            f"  From: https://github.com/{self.repository}"
        )


def _inductive(name: str, about: str, labels: upstream.LabelSource, sha256: str) -> Dataset:
    return Dataset(
        name,
        about,
        "Teru, Denis and Hamilton 2020",
        "none stated; labels Apache-2.0, from yao8839836/kg-bert",
        "kkteru/grail",
        sha256,
        upstream.text_files(f"kkteru/grail/master/data/{name}"),
        labels,
    )


_ALL = (
    Dataset(
        "fb15k-237",
        "general knowledge; 14,541 entities, 272,115 training facts",
        "Toutanova and Chen 2015; Freebase",
        "none stated; labels Apache-2.0, from yao8839836/kg-bert",
        "TimDettmers/ConvE",
        "af82fbd86639b3d72a4f3cde7b097f40626cd390ed294b9f2967cd46fffdfba0",
        upstream.archive(f"{_CONVE}/FB15k-237.tar.gz"),
        _FREEBASE_LABELS,
    ),
    Dataset(
        "wn18rr",
        "word senses; 40,943 entities, 86,835 training facts",
        "Dettmers et al. 2018; WordNet",
        "MIT; labels Apache-2.0, from yao8839836/kg-bert",
        "TimDettmers/ConvE",
        "347d6dbd62babc35f301432b8df3001e871963f3618a93f10c2316704acdcd82",
        upstream.archive(f"{_CONVE}/WN18RR.tar.gz"),
        _WORDNET_LABELS,
    ),
    Dataset(
        "robot-ai2thor",
        "household objects; 210 entities, 1,580 training facts",
        "Daruna, Liu, Kira and Chernova 2019; AI2-THOR",
        "BSD 3-clause, as stated in adaruna3/RoboCSE",
        "adaruna3/continual-kge",
        "c51e773bbedcc6330dff15a94430fd902fded468627adf262f056b766938239a",
        upstream.numbered_files(_THOR),
        upstream.names_without_suffix(_THOR),
    ),
    Dataset(
        "codex-s",
        "general knowledge, with hard negatives; 2,034 entities, 32,888 training facts",
        "Safavi and Koutra 2020; Wikidata",
        "MIT",
        "tsafavi/codex",
        "e5260ac70dacf681d6528406eda50facf9f0b9e5ab1608ce3b611ec81080aaf4",
        upstream.text_files(f"{_CODEX}/triples/codex-s"),
        upstream.json_labels(f"{_CODEX}/relations/en/relations.json"),
        (*_SPLITS, "valid_negatives", "test_negatives"),
    ),
    Dataset(
        "umls",
        "medical concepts; 135 entities, 5,216 training facts",
        "McCray 2003; Kok and Domingos 2007",
        "MIT",
        "TimDettmers/ConvE",
        "3a8f0608f2de468a3703b90db000ed67903772ccfc4e574e12875a681b3456d6",
        upstream.archive(f"{_CONVE}/umls.tar.gz"),
    ),
    Dataset(
        "nations",
        "relations between states; 14 entities, 1,592 training facts",
        "Kemp et al. 2006",
        "MIT",
        "TimDettmers/ConvE",
        "8bb5d4d6155acb70e31458afbd4e7d81e56f5f8f7250892bb6943c4fd3475132",
        upstream.archive(f"{_CONVE}/nations.tar.gz"),
    ),
    _inductive(
        "fb237_v1",
        "a part of fb15k-237; 1,594 entities, 4,245 training facts",
        _FREEBASE_LABELS,
        "a82a26f3cd80d6a8c13aa1e0d5b74a5b3e977663962ef598820e871dc8911ebc",
    ),
    _inductive(
        "fb237_v1_ind",
        "the relations of fb237_v1 among 1,093 new entities",
        _FREEBASE_LABELS,
        "2bfd28c36a07ff31d46623e347e6d4cf6743634ca4ab55db033028e533574835",
    ),
    _inductive(
        "WN18RR_v1",
        "a part of wn18rr; 2,746 entities, 5,410 training facts",
        _WORDNET_LABELS,
        "668c7f48630121093d5838c4df8369dc20677be4d3c3f8d3b2036486a8ab2f3e",
    ),
    _inductive(
        "WN18RR_v1_ind",
        "the relations of WN18RR_v1 among 922 new entities",
        _WORDNET_LABELS,
        "1847acfeae2e29a4e4532597067d2cd90cfb09cb68d5e8a2b3613e0da6ff9fa2",
    ),
)
DATASETS = {dataset.name: dataset for dataset in _ALL}
