"""The vocabulary of generated people and places, in descending order of frequency."""

# Lists of quoted words would be three times as long.
# ruff: noqa: SIM905

WOMEN = """
Mary Elizabeth Sarah Margaret Jennifer Susan Patricia Maria Catherine Anna Linda Barbara Jessica Emma Helen Laura
Rebecca Karen Emily Deborah Christine Michelle Amanda Dorothy Victoria Nancy Olivia Sandra Rachel Stephanie Caroline
Kimberly Melissa Angela Samantha Alice Julia Hannah Pamela Frances Cynthia Theresa Charlotte Sophia Natalie Judith
Eleanor Diana Abigail Virginia Jacqueline Isabella Alexandra Ruth Grace Joanna Valerie Martha Beatrice Veronica
Josephine Gabriella Louise Irene Florence Vanessa Monica Penelope Rosemary Matilda Gwendolyn Harriet Lillian Madeline
Priya Fatima Mei Aisha Yuki Ingrid Carmen Amara Noor Ananya Chiara Elena Zofia Leila Ngozi Siobhan Astrid Lucia Hana
Renée Zoë Inés Marisol Thuy Imani Keiko Svetlana Giulia Farah Deepa Oksana Maren Adaeze Soraya Niamh Ximena Tamar
""".split()

MEN = """
James John Robert Michael William David Richard Thomas Joseph Daniel Christopher Charles Matthew Andrew Anthony Paul
Steven Mark Edward George Peter Kenneth Joshua Benjamin Timothy Nicholas Jonathan Samuel Alexander Patrick Ronald
Donald Gregory Henry Jeffrey Raymond Lawrence Philip Douglas Frederick Nathaniel Jacob Dennis Gerald Albert Arthur
Walter Vincent Francis Eugene Leonard Theodore Zachary Russell Martin Harold Oliver Victor Stanley Bernard Isaac Simon
Adrian Louis Howard Gabriel Dominic Maxwell Sebastian Clifford Calvin Edmund Wesley Rudolph Tobias Solomon Cornelius
Mohammed Wei Carlos Arjun Omar Luca Hiroshi Kwame Ivan Mateo Yusuf Lars Rahul Tariq Chinedu Piotr Diego Minh Sean
José André Jürgen Kenji Dmitri Rafael Emeka Sanjay Henrik Hassan Giorgio Ciaran Tomasz Farid Joaquín Kofi Bjorn Ravi
""".split()

SURNAMES = """
Smith Johnson Williams Brown Jones Garcia Miller Davis Taylor Wilson Martinez Anderson Thomas Moore Lee Jackson Martin
Thompson White Harris Clark Lewis Robinson Walker Young Allen King Wright Nguyen Hill Green Adams Baker Nelson Patel
Campbell Mitchell Roberts Carter Phillips Evans Turner Parker Edwards Collins Stewart Morris Murphy Cook Rogers Morgan
Cooper Peterson Reed Bailey Kelly Howard Kim Cox Ward Richardson Watson Brooks Wood Bennett Gray Hughes Price Sanders
Myers Ross Foster Chen Wang Singh Khan Lopez Gonzalez Rodriguez Perez Sanchez Rivera Silva Rossi Schmidt Müller
Fischer Kowalski Novak Ivanov Cohen Okafor Mensah Tanaka Sato Park Tran Ali Ahmed Hussain Sharma Dubois Lefèvre
O'Brien O'Connor McDonald MacKenzie Fitzgerald Sullivan Jansen Lindqvist Sørensen Papadopoulos Yilmaz Haddad Muñoz
""".split()

STEMS = """
Ash Brad Cald Dun Els Fair Gar Hal Ing Kings Lang Mar Nor Oak Pem Rad Stan Thorn Wal Whit Ald Black Crom Dal Ever Fen
Good Hart Ken Lind Mid New Os Pres Red Shel Tal Under Wake Win Aber Bex Chad Dray Eck Farn Glen Hol Kirk Lock Mel Neth
Orm Pick Rock Sand Til Van Wes Yar Amber Birch Cran Dor Emm Frey Grim Haw Ives Jar Knap Lud Mont Nash Ott Plum Quin
Rams Stock Trow Up Vick Wolf York Zell Bram Cliff Den Esk Fox Gold Hazel Iron Kel Lam Mor Nut Over Pen Rush Swan Tux
""".split()

LINKS = ["", *"er en ing el a o in ers le an is".split()]

SURNAME_ENDINGS = """
son ley man ton er well wood ford by field berg ski ini ez ov stein worth more land ridge smith shaw croft dale cott
ham hurst lock mann ner ett ard ins kin ow sen strom ville win wright
""".split()

PLACE_ENDINGS = """
ton ford field bury ham wick bridge mouth port stead borough dale haven brook minster gate pool combe mere holm
""".split()

STREET_NAMES = """
High Station Church Park Mill Main School Green Market Bridge Orchard Meadow Chapel Castle Garden River Forest Lake
Maple Cedar Willow Elm Harbour Spring Quarry Canal Abbey Hillside Sunset Union North South East West Queen Albion
""".split()

STREET_KINDS = "Street Road Avenue Lane Drive Close Way Court Place Terrace".split()
