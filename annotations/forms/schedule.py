from typing import Any

from django import forms
from django.conf import settings
from django.core.validators import validate_email

from annotations.models import Schedule

MAX_ADDRESS_COUNT = 20


class AddressListField(forms.CharField):
    """E-mail addresses, separated by commas or white space."""

    def prepare_value(self, value: str | list[str] | None) -> str | None:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        addresses = list(dict.fromkeys(super().clean(self.prepare_value(value)).replace(",", " ").split()))
        if len(addresses) > MAX_ADDRESS_COUNT:
            raise forms.ValidationError(f"Give at most {MAX_ADDRESS_COUNT} addresses.")
        for address in addresses:
            try:
                validate_email(address)
            except forms.ValidationError as error:
                raise forms.ValidationError(f"“{address}” is not an e-mail address.") from error
        return addresses


class ScheduleForm(forms.ModelForm):
    email_addresses = AddressListField(label="E-mail these addresses when a run fails or is held", required=False)

    class Meta:
        model = Schedule
        fields = [
            "is_enabled",
            "frequency",
            "weekday",
            "time_of_day",
            "publishes_automatically",
            "max_shrink_percent",
            "max_growth_percent",
            "max_regrouped_percent",
            "email_addresses",
        ]
        labels = {
            "is_enabled": "Run on this schedule",
            "frequency": "How often",
            "weekday": "Day, if weekly",
            "time_of_day": "Time",
            "publishes_automatically": "Publish a run that stays within these limits",
            "max_shrink_percent": "A table may shrink by (%)",
            "max_growth_percent": "A table may grow by (%)",
            "max_regrouped_percent": "Entities merged, split or removed (%)",
        }
        help_texts = {
            "time_of_day": f"In {settings.TIME_ZONE}. An hourly schedule uses only the minutes.",
            "publishes_automatically": (
                "Any other run is held until an admin publishes it. So is a table that is empty or has lost a column."
            ),
        }
        widgets = {"time_of_day": forms.TimeInput({"type": "time"}, "%H:%M")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["email_addresses"].help_text = (
            "Separate them with commas."
            if settings.MAILERS
            else "This installation has no mail server, so nothing is sent until TAILOR_SMTP_URL is set."
        )
