"""Infers a column's type from its header. The hint applies only where the values are ambiguous."""

import re

from anyascii import anyascii

# Matched against the header in lower-case ASCII, with one space between words. The first match applies.
HEADER_PATTERNS = {
    "source": r"^(data ?)?(source|src|quelle|origen|origine|fuente|fonte|bron|istochnik)( (file|name|system))?$"
    r"|^file ?name$",
    "alias": r"\b(alias(es)?|a ?k ?a|also known as|known as|trading (as|name)|d ?b ?a|synonyms?)\b"
    r"|\b(alt|alternat(e|ive)|other|former|previous) ?names?\b",
    "longitude": r"\b(lon|lng|longt?itude|long|x)\b",
    "email": r"e ?mail|courriel|correo|pochta",
    "phone": r"phone|\btel\b|telef|mobil|\bcell\b|\bfax\b|handy|celular|dianhua",
    "postcode": r"\bzip|post ?(al)? ?code|postal|\bplz\b|postleit|\b(cp|cap|cep)\b|postn(umme)?r|pocztowy|indeks",
    "given_name": r"(first|given|fore|christian|middle) ?name|\bfname|^(first|given)$|vorname|prenom|voornaam|for?navn"
    r"|fornamn|etunimi|\bimie\b|\bimya\b|de pila|primeiro nome",
    "surname": r"(last|family|sur|maiden) ?name|\blname|^last$|nachname|famil+(e|ien|iya)|apellido|cognome|achternaam"
    r"|sobrenome|apelido|e[ft]terna[vm]n|sukunimi|nazwisko|soyad",
    "place": r"city|town|suburb|village|county|state|province|region|country|place|district|neighbo"
    r"|\b(wohn)?ort\b|stadt|ville|commune|ciudad|localidad|municip|citta|comune|cidade|plaats|miasto|gorod",
    "address": r"add?r(ess|\b)|street|stras+e|anschrift|\brue\b|direccion"
    r"|calle|indirizzo|endereco|adres|straat|ulica|ulitsa",
    "number": r"price|amount|cost|weight|height|salary|income|\bage\b|preis"
    r"|betrag|prix|montant|precio|prezzo|preco|prijs|cena",
    "date": r"date|datum|\bdob\b|birth(day)?$|\bborn\b|geboren|fecha|naissance|nascita|nacimiento|\bdata\b",
    "title": r"name|title|tit[er][el]|titulo|titolo|\bnom(bre|e)?\b|naam|navn|nazwa|bezeichnung|firma|company|label",
    "year": r"year|jahr|annee|\bann?o\b|jaar|\b(by|yob|y|yy|yyyy)\b",
    "month": r"month|monat|mois|\bmese?\b|maand|\b(bm|m|mm)\b",
    "day": r"day\b|tag\b|jour|\bdia\b|giorno|\b(dag|bd|d|dd)\b",
}


def normalize_header(header: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)
    return " ".join(re.findall(r"[a-z]+|[0-9]+", anyascii(spaced).lower()))


def infer_header_hint(header: str) -> str | None:
    words = normalize_header(header)
    return next((kind for kind, pattern in HEADER_PATTERNS.items() if re.search(pattern, words)), None)
