from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import User

from linkage.services.usernames import find_user
from tailor_web.accounts.levels import Level

USERNAME_HELP = "Letters, digits and . _ - + @, without spaces."
PASSWORD_HELP = "At least 10 characters. A few unrelated words make a good one."


class PlainPasswordHelp(forms.BaseForm):
    """One sentence in place of Django's list of rules, each of which still has its own error message."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        password_field, confirmation_field = list(self.fields.values())[-2:]
        password_field.help_text = PASSWORD_HELP
        confirmation_field.label, confirmation_field.help_text = "The same again", ""


class UniqueUsername(forms.BaseForm):
    def clean_username(self) -> str:
        username = self.cleaned_data["username"]
        if find_user(username):
            raise forms.ValidationError("An account with that name already exists.")
        return username


class SignUpForm(PlainPasswordHelp, UniqueUsername, auth_forms.UserCreationForm):
    class Meta(auth_forms.UserCreationForm.Meta):
        help_texts = {"username": USERNAME_HELP}


class SetPasswordForm(PlainPasswordHelp, auth_forms.SetPasswordForm):
    def save(self, commit: bool = True) -> Any:
        """A password link recovers a compromised account, so it revokes API tokens and connected identities too."""
        self.user.api_tokens.all().delete()
        if settings.OIDC_PROVIDER:
            self.user.socialaccount_set.all().delete()
        return super().save(commit)


class PasswordChangeForm(PlainPasswordHelp, auth_forms.PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.user.api_tokens.exists():
            self.fields["keep_tokens"] = forms.BooleanField(
                label="Keep my API tokens",
                help_text="Otherwise they are revoked, and programs that use them need new ones.",
                required=False,
            )

    def save(self, commit: bool = True) -> Any:
        if not self.cleaned_data.get("keep_tokens"):
            self.user.api_tokens.all().delete()
        return super().save(commit)


class LevelForm(forms.Form):
    level = forms.ChoiceField(choices=Level.choices)


class AccountForm(UniqueUsername, forms.ModelForm):
    level = forms.ChoiceField(choices=[choice for choice in Level.choices if choice[0] != Level.DEACTIVATED])

    class Meta:
        model = User
        fields = ["username"]
        field_classes = {"username": auth_forms.UsernameField}
        help_texts = {"username": USERNAME_HELP}
