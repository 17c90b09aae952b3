from collections.abc import Mapping
from typing import Any, cast

from django import forms

from annotations.services.results.downloads import DownloadKind
from linkage.forms.databases import GrantedConnectionForm
from linkage.models import DatabaseTarget


class TargetForm(GrantedConnectionForm):
    kind = forms.ChoiceField(label="Download")

    class Meta:
        model = DatabaseTarget
        fields = ["kind", "connection", "table_name"]
        help_texts = {"table_name": "A new table. In PostgreSQL, schema.table puts it in another schema."}

    def __init__(self, kinds: Mapping[str, DownloadKind], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cast(forms.ChoiceField, self.fields["kind"]).choices = {key: kind.title for key, kind in kinds.items()}
        writable_connections = self.instance.project.database_connections.filter(is_writable=True)
        cast(forms.ModelChoiceField, self.fields["connection"]).queryset = writable_connections
