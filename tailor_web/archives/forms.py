from typing import Any

from django import forms
from django.contrib.auth.models import User

from linkage.engine.errors import InputError
from tailor_web.archives import users
from tailor_web.archives.schema import ArchivedUser


class UserMappingForm(forms.Form):
    """Only a site admin may attribute work to another account, or see which accounts exist."""

    def __init__(self, importer: User, archived_users: list[ArchivedUser], data: Any = None) -> None:
        super().__init__(data)
        self.users_by_field = {f"person_{index}": user for index, user in enumerate(archived_users)}
        other_accounts = User.objects.exclude(pk=importer.pk).order_by("username") if importer.is_superuser else []
        choices = [
            ("", "A new account, without a password"),
            (importer.pk, f"Me ({importer})"),
            *((account.pk, account) for account in other_accounts),
        ]
        sole_member = users.find_sole_member(archived_users)
        own_username = sole_member.username if sole_member else importer.username
        for field_name, user in self.users_by_field.items():
            self.fields[field_name] = forms.TypedChoiceField(
                label=f"{user.username} ({user.role or 'former member'})",
                choices=choices,
                coerce=int,
                required=False,
                initial=importer.pk if user.username == own_username else "",
            )

    def get_user_ids_by_username(self) -> dict[str, int]:
        return {self.users_by_field[field_name].username: pk for field_name, pk in self.cleaned_data.items() if pk}

    def clean(self) -> None:
        try:
            users.validate_user_mapping(list(self.users_by_field.values()), self.get_user_ids_by_username())
        except InputError as error:
            self.add_error(None, str(error))
