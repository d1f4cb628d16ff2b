"""Frequent given names in Latin letters (a model-written list).

Those that are also ordinary words, well-known places or products are left out, since a hit needs no other cue.
"""

_NAMES = """
aaliyah aarav aaron abdul abdullah abigail adam aditya adrian adriana agnes ahmad ahmed aidan aiden aisha akira alan
albert alberto alejandra alejandro alessandro alex alexander alexandra alexei alexis alfred ali alice alicia alison
allison alyssa amanda amelia amina amir amit amy ana ananya anastasia anders andre andrea andreas andrei andres andrew
andy angela angelica anil anita anjali ann anna anne annie anthony antoine antonio arjun arthur ashley astrid audrey
ava ayesha barbara barry beatrice beatriz becky ben benjamin bernard beth bethany betty beverly bianca bob bobby bonnie
brad bradley brandon brenda brendan brett brian bridget brittany bruce bruno bryan caitlin caleb cameron camila camille
carl carla carlos carmen caroline carolyn carrie catherine cathy cecilia charles charlie chen cheryl chiara chloe chris
christina christine christopher cindy claire clara claudia cody colin connor courtney craig cristina curtis cynthia
dan dana daniel daniela danielle danny darren dave david debbie deborah debra deepak denise dennis derek diana diane
diego dimitri dmitri dmitry dominic donald donna doris dorothy douglas dustin dylan eddie edgar edith eduardo edward
eileen elaine eleanor elena eli elias elijah elisa elizabeth ella ellen ellie emil emilia emily emma enrique eric erica
erik erika erin esther ethan eva evan evelyn fatima felipe felix fernanda fernando fiona francesca francesco francis
francisco fred frederick gabriel gabriela gabrielle gareth gary gavin geoffrey george gerald gina giovanni giulia
giuseppe glenn gloria gordon greg gregory gustavo hannah hans harold harper harry haruto hassan hector heidi helen
henrik henry hiroshi howard hugo hussein ian ibrahim igor imran ines ingrid irene irina isaac isabel isabella isabelle
ivan jack jackie jacob jacqueline jacques jake jamal james jamie jane janet janice jared jason javier jeff jeffrey
jenna jennifer jenny jeremy jerry jesse jessica jill jim jimmy joan joanna joanne joao joe joel johan johann john
johnny jon jonas jonathan jorge jose josé joseph josh joshua joyce juan judith judy julia julian julie julio justin
karen karim karl kate katherine kathleen kathryn kathy katie kayla keith kelly ken kenji kenneth kevin khalid kim
kimberly kofi krishna kristen kristin kwame kyle lakshmi larry lars laura lauren lawrence layla leah leila lena leo
leonard leslie liam lillian linda lindsay lisa liz logan lorenzo lori louis louise luca lucas lucia lucy luis luisa
lukas luke lydia lynn madeline maggie manuel marc marco marcus margaret maria maría mariam marie marilyn mario marta
martha martin martina mary mateo matt matteo matthew maureen maya megan mehmet mei melanie melissa mia michael michelle
miguel mike mikhail miriam mohamed mohammad mohammed molly monica muhammad mustafa nadia nancy naomi natalia natalie
natasha nathan nathaniel neha neil nicholas nick nicolas nicole nikhil nikolai nina noah nora norman olga oliver olivia
omar oscar owen pablo pamela paolo patricia patrick paul paula pedro peggy pete peter phil philip phillip pierre piotr
pooja priya rachel rafael rahul raj rajesh ralph ramon randy raul ravi raymond rebecca renee ricardo richard rick rita
robert roberto rodrigo roger rohan ronald rosa roy russell ruth ryan sabrina sally sam samantha samir samuel sandra
sanjay sara sarah scott sean sebastian sergei sergio seth shane shannon sharon shawn sheila shirley silvia simon simone
sofia sonia sophia sophie stacy stefan stephanie stephen steve steven stuart sunil susan suzanne sven svetlana sylvia
takashi tamara tanya tara tariq tatiana ted teresa terry theo theodore theresa thomas tiffany tim timothy tina toby
todd tom tomas tommy tony tracy travis trevor tyler valentina valerie vanessa vera veronica victor vijay vikram vincent
vivian vladimir walter wayne wei wendy william xavier yasmin yuki yuri yusuf yvonne zach zachary zainab zoe
"""
GIVEN_NAMES = frozenset(_NAMES.split())
