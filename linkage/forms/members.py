from django import forms
from django.contrib.auth.models import User

from linkage.models import Role
from linkage.services.usernames import find_user


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)


class InvitationForm(RoleForm):
    prefix = "invitation"
    note = forms.CharField(label="Who it is for (optional)", max_length=80, required=False)
    field_order = ["note", "role"]


class MemberForm(RoleForm):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autocomplete": "off"}))
    field_order = ["username", "role"]

    def clean_username(self) -> User:
        user = find_user(self.cleaned_data["username"])
        if user is None or not user.is_active:
            raise forms.ValidationError("No account has that name. Invite them by link instead.")
        return user
