from django import forms


class PublishingForm(forms.Form):
    requires_publishing = forms.BooleanField(
        label="Hold each new run until an admin publishes it",
        help_text=(
            "Until then, pages, review, downloads and the API use the current result and its version of the data. "
            "Labels, edits and retraining on new labels still change the current result at once."
        ),
        required=False,
    )
