from django.apps import apps
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import URLPattern, URLResolver, include, path

from tailor_web.accounts import administration, views

urlpatterns: list[URLPattern | URLResolver] = [
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html"), name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("welcome/<token>/", views.create_first_admin, name="first_admin"),
    path("join/<token>/", views.accept_invitation_link, name="join"),
    path("password/", views.PasswordChange.as_view(), name="password_change"),
    path("password/<uidb64>/<token>/", views.PasswordSet.as_view(), name="password_set"),
    path("accounts/", administration.show_accounts, name="accounts"),
    path("accounts/<int:user_id>/level/", administration.change_level, name="account_level"),
    path("accounts/<int:user_id>/password-link/", administration.create_password_link, name="account_password_link"),
]
if apps.is_installed("allauth"):
    urlpatterns.append(path("sso/", include("tailor_web.accounts.sso.urls")))
